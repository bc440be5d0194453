cubinet_add_test(audit_environment_test cli
  SOURCES consumer_test.cpp host_test.cpp images_test.cpp ownership_test.cpp policy_test.cpp
          precedence_test.cpp reports_test.cpp
  LIBRARIES audit_fixture cubinet_audit)
add_dependencies(audit_environment_test cubinet-audit)
