# Add this to .gitlab-ci.yml. Gauntlet's docs/ci.md explains it.
# It needs the masked variables GITLAB_TOKEN and ANTHROPIC_API_KEY.
.gauntlet:
  image: python:3.12
  rules:
    # A fork's merge request must not get the variables.
    - if: >-
        $CI_PIPELINE_SOURCE == "merge_request_event" &&
        $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  # Two jobs that post at the same time could both leave a summary.
  resource_group: $CI_JOB_NAME-$CI_MERGE_REQUEST_IID
  interruptible: true
  variables:
    # Fill in the git URL of Gauntlet, and a tag or a commit.
    GAUNTLET_SOURCE: git+https://git.example.com/you/gauntlet.git@COMMIT
    # The runner's own clone holds a token, in files that the tests can read.
    GIT_STRATEGY: none
  before_script:
    # Also install here what your tests need, and any agent CLI that your config names.
    - apt-get update && apt-get install --yes bubblewrap socat
    - pip install "$GAUNTLET_SOURCE"
    # This stops the job if the sandbox does not work.
    - bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev true
    # The base, because the merge request can edit .gauntlet/config.yaml.
    - cd "$(mktemp -d)"
    - >-
      git -c credential.helper='!f() { echo username=oauth2; echo "password=$GITLAB_TOKEN"; }; f'
      clone --depth 1 --branch "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
      "$CI_MERGE_REQUEST_PROJECT_URL.git" .

gauntlet-prove:
  extends: .gauntlet
  script:
    - gauntlet prove --pr "$CI_MERGE_REQUEST_IID" --post

gauntlet-review:
  extends: .gauntlet
  script:
    - gauntlet review --pr "$CI_MERGE_REQUEST_IID" --no-fix --post
