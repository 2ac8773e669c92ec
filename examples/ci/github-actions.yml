# Save this as .github/workflows/sluice-plan.yml. docs/guides/run-from-ci.md says what it needs.
name: Sluice plan
on: pull_request

permissions:
  contents: read

# One run at a time for each pull request, so that the comment ends with the newest plan.
concurrency:
  group: sluice-plan-${{ github.event.pull_request.number }}

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      pull-requests: write
    env:
      # Pull requests from forks and from Dependabot get no secrets, and cannot comment.
      HAS_SECRETS: ${{ github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]' }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: actions/setup-node@a0853c24544627f65ddf259abe73b1d18a591444 # v5.0.0
        with:
          node-version: "24"
      - run: npm ci
      - name: Validate
        if: env.HAS_SECRETS != 'true'
        run: node_modules/.bin/sluice validate -R -f fleet -f addons
      - name: Plan
        if: env.HAS_SECRETS == 'true'
        env:
          SERVER: ${{ vars.SLUICE_SERVER }}
          SLUICE_TOKEN: ${{ secrets.SLUICE_TOKEN }}
        run: |
          status=0
          node_modules/.bin/sluice plan --server "${SERVER:?set the variable SLUICE_SERVER}" \
            -R -f fleet -f addons --set platform --prune -o markdown \
            > "$RUNNER_TEMP/plan.md" 2> "$RUNNER_TEMP/plan.err" || status=$?
          echo "PLAN_STATUS=$status" >> "$GITHUB_ENV"
      # Only this step has the token that can comment. It fails if the plan did.
      - name: Comment
        if: env.HAS_SECRETS == 'true'
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: node ci/comment-plan.mjs github "$PLAN_STATUS" "$RUNNER_TEMP/plan.md" "$RUNNER_TEMP/plan.err"
