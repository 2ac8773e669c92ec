# Add this to .gitlab-ci.yml. docs/guides/run-from-ci.md says what it needs.
sluice-plan:
  image: node:24
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  # One job at a time for each merge request.
  resource_group: sluice-plan-$CI_MERGE_REQUEST_IID
  interruptible: true
  timeout: 20m
  before_script:
    - env -u GITLAB_TOKEN -u SLUICE_TOKEN npm ci
  script:
    - |
      status=0
      env -u GITLAB_TOKEN node_modules/.bin/sluice plan --server "${SLUICE_SERVER:?set the variable SLUICE_SERVER}" \
        -R -f fleet -f addons --set platform --prune -o markdown > plan.md 2> plan.err || status=$?
      node ci/comment-plan.mjs gitlab "$status" plan.md plan.err
  artifacts:
    when: always
    paths: [plan.md]

# A fork's pipeline has none of this project's variables.
sluice-validate:
  image: node:24
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID != $CI_MERGE_REQUEST_PROJECT_ID
  before_script:
    - npm ci
  script:
    - node_modules/.bin/sluice validate -R -f fleet -f addons
