# A GitHub Actions workflow that fails a pull request whose F1 falls below the last release's, and
# attaches the report either way. docs/requirements-in-ci.md explains each step.
#
# 1. Copy it to .github/workflows/.
# 2. Set REPORTER_SOURCE below to this project's Git URL and a tag or commit, as
#    https://HOST/PATH.git@TAG. The package called `reporter` on PyPI is unrelated.
# 3. Attach review.json to each of your releases.
name: Model review
on: pull_request

permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - name: Install
        env:
          # A literal, because a pull request from a fork receives no repository variables.
          REPORTER_SOURCE: ""
        run: |
          sudo apt-get update
          sudo apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
          pip install "caret-reporter @ git+${REPORTER_SOURCE:?set it in this workflow file}"
      # Your own step, which writes predictions.csv, goes here.
      - name: Fetch the last release's report
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download --pattern review.json --output last-release.json
      - name: Evaluate
        run: |
          reporter report predictions.csv --positive default --against last-release.json \
            --require 'f1.difference>=-0.01' --require 'sensitivity>=0.6' \
            -o review.pdf -o review.md -o review.json
      - name: Summarise
        if: ${{ !cancelled() && hashFiles('review.md') != '' }}
        run: |
          cat review.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: model-review
          path: |
            review.pdf
            review.json
