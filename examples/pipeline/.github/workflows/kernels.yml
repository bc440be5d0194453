# Builds the bundle on several machines, checks it, and releases it when a tag is pushed.
# Set the repository variable CUBINET_IMAGE to an image with nvcc, cubinet, git and gh.
name: kernels

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  GH_REPO: ${{ github.repository }}

jobs:
  shard:
    runs-on: ubuntu-latest
    container: ${{ vars.CUBINET_IMAGE }}
    strategy:
      matrix:
        shard: [1, 2, 3]
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v5
      - name: Build one shard
        run: cubinet build cubinet.toml --scan --shard "$SHARD/$SHARDS" -o "shards/$SHARD.cubinet"
      - uses: actions/upload-artifact@v5
        with:
          name: shard-${{ matrix.shard }}
          path: shards

  package:
    needs: shard
    runs-on: ubuntu-latest
    container: ${{ vars.CUBINET_IMAGE }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v6
        with:
          pattern: shard-*
          merge-multiple: true
          path: shards
      - name: Merge
        run: cubinet merge shards/*.cubinet --header ops.cubinet.hpp -o ops.cubinet
      - name: Check against the fleet
        run: cubinet check ops.cubinet --fleet fleet.toml --markdown "$GITHUB_STEP_SUMMARY"
      # Only an empty list means a first release: a failed request fails the step.
      # To drop a GPU on purpose, add `--fleet fleet.toml` to the diff.
      - name: Diff against the last release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          last=$(gh release list --exclude-drafts --exclude-pre-releases --limit 1 \
            --json tagName --jq '.[0].tagName // empty')
          if [ -z "$last" ]; then
            echo "This is the first release, so there is nothing to compare with."
          else
            gh release download "$last" --pattern ops.tar.zst --dir last
            cubinet verify last/ops.tar.zst
            cubinet diff last/ops.tar.zst ops.cubinet
          fi
      - name: Pack
        run: |
          version=0.0.0
          if [ "$GITHUB_REF_TYPE" = tag ]; then version=$GITHUB_REF_NAME; fi
          cubinet pack ops.cubinet --header ops.cubinet.hpp --version "$version" -o dist/ops.tar.zst
      - uses: actions/upload-artifact@v5
        with:
          name: package
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-latest
    container: ${{ vars.CUBINET_IMAGE }}
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          name: package
          path: dist
      - name: Release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cubinet verify dist/ops.tar.zst
          gh release create "$GITHUB_REF_NAME" dist/ops.tar.zst --generate-notes
