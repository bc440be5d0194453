# Builds the bundle on several machines, checks it, and releases it when a tag is pushed.
# Set the CI/CD variable CUBINET_IMAGE to an image with nvcc, cubinet, curl and jq.
stages: [shard, package, release]

default:
  image: $CUBINET_IMAGE

variables:
  RELEASES: $CI_API_V4_URL/projects/$CI_PROJECT_ID/releases
  PACKAGES: $CI_API_V4_URL/projects/$CI_PROJECT_ID/packages/generic/ops

shard:
  stage: shard
  parallel: 3
  script:
    - cubinet build cubinet.toml --scan --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
      -o "shards/$CI_NODE_INDEX.cubinet"
  artifacts:
    paths: [shards]

package:
  stage: package
  script:
    - cubinet merge shards/*.cubinet --header ops.cubinet.hpp -o ops.cubinet
    - cubinet check ops.cubinet --fleet fleet.toml
    # Only an empty list means a first release: a failed request fails the job.
    # To drop a GPU on purpose, add `--fleet fleet.toml` to the diff.
    - curl -fsS --header "JOB-TOKEN:$CI_JOB_TOKEN" "$RELEASES?per_page=1" -o releases.json
    - |
      last=$(jq -r '.[0].tag_name // empty' releases.json)
      if [ -z "$last" ]; then
        echo "This is the first release, so there is nothing to compare with."
      else
        curl -fsSL --header "JOB-TOKEN:$CI_JOB_TOKEN" "$PACKAGES/$last/ops.tar.zst" -o last.tar.zst
        cubinet verify last.tar.zst
        cubinet diff last.tar.zst ops.cubinet
      fi
    - cubinet pack ops.cubinet --header ops.cubinet.hpp --version "${CI_COMMIT_TAG:-0.0.0}"
      -o dist/ops.tar.zst
  artifacts:
    paths: [dist]

release:
  stage: release
  rules:
    - if: $CI_COMMIT_TAG
  script:
    - cubinet verify dist/ops.tar.zst
    - |
      url=$PACKAGES/$CI_COMMIT_TAG/ops.tar.zst
      curl -fsS --header "JOB-TOKEN:$CI_JOB_TOKEN" --upload-file dist/ops.tar.zst "$url"
      jq -n --arg tag "$CI_COMMIT_TAG" --arg url "$url" \
        '{tag_name: $tag, assets: {links: [{name: "ops.tar.zst", url: $url}]}}' >release.json
      curl -fsS --header "JOB-TOKEN:$CI_JOB_TOKEN" --header Content-Type:application/json \
        --data @release.json "$RELEASES"
