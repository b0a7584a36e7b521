# Checks the results in a pull request, and publishes those on main.
# Turn it on under Settings > Pages > Source: GitHub Actions.
name: Leaderboard

on:
  push:
    branches: [main]
  pull_request:
    paths: ["leaderboards/**"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
          cache: pip
      - run: pip install .
      - run: rnktm-bench leaderboard build leaderboards/results --out leaderboards/pages
      - name: The committed Markdown is up to date
        run: git add --intent-to-add leaderboards/pages && git diff --exit-code
      - uses: actions/upload-pages-artifact@v3
        with:
          path: leaderboards/pages

  deploy:
    if: github.ref == 'refs/heads/main'
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
