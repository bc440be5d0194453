#pragma once

constexpr int width = WIDTH;
