// Keeps one comment with Sluice's plan on a GitHub pull request or a GitLab merge request. It needs only Node.
// Usage: node comment-plan.mjs github|gitlab STATUS PLAN ERRORS
// STATUS is the exit status of `sluice plan -o markdown`, and the two files hold its standard output and error.
// The script ends with that status, or with 1 if it cannot write the comment.
import { appendFileSync, readFileSync } from 'node:fs';

const marker = '<!-- sluice-plan -->';
const mostErrorCharacters = 10_000;

function variable(name) {
  if (!process.env[name]?.trim()) throw new Error(`the variable ${name} is not set`);
  return process.env[name].trim();
}

async function request(token, method, url, body) {
  const response = await fetch(url, {
    method,
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: body && JSON.stringify({ body }),
    signal: AbortSignal.timeout(60_000),
  });
  const text = await response.text();
  // Another run may have deleted the same duplicate.
  if (!response.ok && !(method === 'DELETE' && response.status === 404))
    throw new Error(`${method} ${url} answered ${response.status}: ${text.slice(0, 300)}`);
  return { data: method === 'GET' && JSON.parse(text), hasNext: /rel="next"/.test(response.headers.get('link')) };
}

const hosts = {
  async github() {
    const call = request.bind(null, variable('GITHUB_TOKEN'));
    const repository = `${variable('GITHUB_API_URL')}/repos/${variable('GITHUB_REPOSITORY')}`;
    const { number, head } = JSON.parse(readFileSync(variable('GITHUB_EVENT_PATH'), 'utf8')).pull_request;
    const author = process.env.COMMENT_AUTHOR || 'github-actions[bot]';
    return {
      call,
      comments: `${repository}/issues/${number}/comments`,
      urlOf: ({ id }) => `${repository}/issues/comments/${id}`,
      editMethod: 'PATCH',
      isOwn: ({ user }) => user?.login === author,
      commit: head.sha,
      newestCommit: (await call('GET', `${repository}/pulls/${number}`)).data.head.sha,
    };
  },
  async gitlab() {
    const call = request.bind(null, variable('GITLAB_TOKEN'));
    const api = variable('CI_API_V4_URL');
    const mergeRequest = `${api}/projects/${variable('CI_MERGE_REQUEST_PROJECT_ID')}/merge_requests/${variable('CI_MERGE_REQUEST_IID')}`;
    // In a merged results pipeline, CI_COMMIT_SHA is a temporary merge commit.
    const commit = process.env.CI_MERGE_REQUEST_SOURCE_BRANCH_SHA || variable('CI_COMMIT_SHA');
    const { data: self } = await call('GET', `${api}/user`);
    return {
      call,
      comments: `${mergeRequest}/notes`,
      urlOf: ({ id }) => `${mergeRequest}/notes/${id}`,
      editMethod: 'PUT',
      isOwn: ({ author }) => author?.id === self.id,
      commit,
      newestCommit: (await call('GET', mergeRequest)).data.sha,
    };
  },
};

function commentFor(status, plan, errors) {
  // GitLab would run a line that starts with a slash, such as /approve, as a quick action.
  if (plan.startsWith(marker)) return plan.replace(/^\//gm, ' /');
  const title = status === 2 ? 'The files are invalid, so there is no plan.' : `The plan failed with status ${status}.`;
  // No text can end an indented code block, as it could a fenced one.
  const block = errors.slice(0, mostErrorCharacters).trimEnd().replace(/^/gm, '    ');
  const rest = errors.length > mostErrorCharacters ? "\nThe job's log has the rest.\n" : '';
  return `${marker}\n**Sluice: ${title}**\n\n${block}\n${rest}`;
}

/** Returns the comments that this script has written, oldest first. */
async function ownComments({ call, comments, isOwn }) {
  const own = [];
  for (let page = 1; ; page++) {
    const { data, hasNext } = await call('GET', `${comments}?per_page=100&page=${page}`);
    own.push(...data.filter((comment) => isOwn(comment) && comment.body.startsWith(marker)));
    if (!hasNext) return own.sort((a, b) => a.id - b.id);
  }
}

async function keepComment(host, text) {
  if (host.commit !== host.newestCommit)
    return console.log('The branch has a newer commit, so the comment is left to its job.');
  const body = `${text}\n\n<sub>For commit ${host.commit}</sub>`;
  let own = await ownComments(host);
  if (own.length > 0) await host.call(host.editMethod, host.urlOf(own[0]), body);
  else {
    await host.call('POST', host.comments, body);
    // Another run may have written one at the same time. Both runs keep the oldest.
    own = await ownComments(host);
  }
  for (const duplicate of own.slice(1)) await host.call('DELETE', host.urlOf(duplicate));
}

try {
  const [name, status, ...files] = process.argv.slice(2);
  if (!Object.hasOwn(hosts, name) || !/^\d+$/.test(status) || files.length !== 2)
    throw new Error('usage: node comment-plan.mjs github|gitlab STATUS PLAN ERRORS');
  const [plan, errors] = files.map((file) => readFileSync(file, 'utf8'));
  const body = commentFor(Number(status), plan, errors);
  // With the prefix, a runner takes no line for one of its own commands.
  if (errors) console.error(errors.trimEnd().replace(/^/gm, 'sluice: '));
  if (process.env.GITHUB_STEP_SUMMARY) appendFileSync(process.env.GITHUB_STEP_SUMMARY, body);
  await keepComment(await hosts[name](), body);
  process.exitCode = Number(status) || (plan.startsWith(marker) ? 0 : 1);
} catch (error) {
  console.error(`Cannot write the comment: ${error.message}${error.cause ? ` (${error.cause.message})` : ''}`);
  process.exitCode = 1;
}
