// Runs the scripts of examples/ci as the runners would. A script in place of Sluice prints what each test needs.
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { workspace } from '../../support/cli/workspace.ts';
import { commentHost, commentToken } from '../../support/servers/comment-hosts.ts';

const example = (name) => readFileSync(join('examples/ci', name), 'utf8');
const marker = '<!-- sluice-plan -->\n';
const commit = 'a'.repeat(40);
const footer = `\n\n<sub>For commit ${commit}</sub>`;
const server = 'https://sluice.example.com';

const runners = {
  async github({ root, write }, url, shell) {
    const expressions = {
      '${{ vars.SLUICE_SERVER }}': server,
      '${{ secrets.SLUICE_TOKEN }}': 'viewer',
      '${{ github.token }}': commentToken,
    };
    const env = {
      RUNNER_TEMP: root,
      GITHUB_API_URL: url,
      GITHUB_REPOSITORY: 'acme/fleet',
      GITHUB_ENV: write('github-env', ''),
      GITHUB_EVENT_PATH: write('event.json', JSON.stringify({ pull_request: { number: 7, head: { sha: commit } } })),
    };
    let result;
    for (const step of parse(example('github-actions.yml')).jobs.plan.steps) {
      if (step.if !== "env.HAS_SECRETS == 'true'" || result?.failed) continue;
      const own = Object.entries(step.env).map(([name, expression]) => [name, expressions[expression]]);
      const exported = readFileSync(env.GITHUB_ENV, 'utf8')
        .split('\n')
        .filter(Boolean)
        .map((line) => line.split('='));
      result = await shell(step.run, { ...env, ...Object.fromEntries([...exported, ...own]) });
    }
    return result;
  },
  gitlab: (_, url, shell) =>
    shell(parse(example('gitlab-ci.yml'))['sluice-plan'].script.join('\n'), {
      CI_API_V4_URL: url,
      CI_MERGE_REQUEST_PROJECT_ID: '12',
      CI_MERGE_REQUEST_IID: '7',
      CI_COMMIT_SHA: commit,
      GITLAB_TOKEN: commentToken,
      SLUICE_SERVER: server,
      SLUICE_TOKEN: 'viewer',
    }),
};

describe.each(['github', 'gitlab'])('the job for %s', (name) => {
  async function runJob(host, { status = 0, plan = '', errors = '' }) {
    const space = workspace();
    space.write('ci/comment-plan.mjs', example('comment-plan.mjs'));
    space.write('out', plan);
    space.write('err', errors);
    const sluice = `#!/bin/sh\nenv > seen\necho "$@" > arguments\ncat out\ncat err >&2\nexit ${status}\n`;
    chmodSync(space.write('node_modules/.bin/sluice', sluice), 0o755);
    const options = { cwd: space.root, reject: false, all: true, extendEnv: false };
    const shell = (script, env) =>
      execa('bash', ['--norc', '-e', '-c', script], { ...options, env: { PATH: process.env.PATH, ...env } });
    const { exitCode, all } = await runners[name](space, host.url, shell);
    return { exitCode, log: all, path: (file) => join(space.root, file) };
  }
  const bodiesOf = (host) => host.comments.map(({ body }) => body.replace(footer, ''));

  test('writes one comment, and edits it also when the plan has a blocker', async () => {
    const host = await commentHost(name);
    const plan = `${marker}$(touch ran) \`touch ran\` "'\\ \${{ github.token }} é\n`.padEnd(65_000, 'x');
    const first = await runJob(host, { plan });
    expect([first.exitCode, bodiesOf(host), existsSync(first.path('ran'))]).toEqual([0, [plan], false]);
    const seen = readFileSync(first.path('seen'), 'utf8');
    expect([seen.includes('SLUICE_TOKEN=viewer'), seen.includes(commentToken)]).toEqual([true, false]);
    const words = readFileSync(first.path('arguments'), 'utf8').trim();
    expect(readFileSync('docs/guides/run-from-ci.md', 'utf8')).toContain(`sluice ${words}`);

    const second = await runJob(host, { status: 1, plan: `${marker}Blocker\n/approve\n` });
    expect([second.exitCode, host.comments]).toEqual([
      1,
      [{ id: 1, by: 'bot', body: `${marker}Blocker\n /approve\n${footer}` }],
    ]);
  });

  test('replaces the plan by the errors when there is none', async () => {
    const host = await commentHost(name);
    host.add('bot', `${marker}old`);
    expect(await runJob(host, { status: 2, errors: 'a.yaml:3: bad\n```\n/merge\n' })).toMatchObject({ exitCode: 2 });
    const block = '    a.yaml:3: bad\n    ```\n    /merge\n';
    expect(bodiesOf(host)).toEqual([`${marker}**Sluice: The files are invalid, so there is no plan.**\n\n${block}`]);
    expect(await runJob(host, { status: 1, errors: 'no answer\n'.repeat(20_000) })).toMatchObject({ exitCode: 1 });
    expect(bodiesOf(host)).toEqual([expect.stringMatching(/failed with status 1.*log has the rest/s)]);
  });

  test("finds its comment on any page, and leaves everyone else's alone", async () => {
    const host = await commentHost(name);
    for (let index = 0; index < 301; index++) host.add(index === 150 ? 'bot' : 'ana', `${marker}old`);
    host.add('bot', 'of another job');
    const expected = bodiesOf(host).with(150, `${marker}new`);
    await runJob(host, { plan: `${marker}new` });
    expect(bodiesOf(host)).toEqual(expected);
  });

  test('leaves one comment when two runs both find none', async () => {
    const host = await commentHost(name);
    const waiting = [];
    host.beforePost = () =>
      new Promise((resolve) => {
        if (waiting.push(resolve) === 2) for (const release of waiting) release();
      });
    const runs = await Promise.all([1, 2].map(() => runJob(host, { plan: marker })));
    expect([runs.map(({ exitCode }) => exitCode), bodiesOf(host)]).toEqual([[0, 0], [marker]]);
  });

  test('does not overwrite the plan of a newer commit', async () => {
    const host = await commentHost(name);
    host.add('bot', `${marker}newer`);
    host.head = 'b'.repeat(40);
    const { exitCode } = await runJob(host, { status: 1, plan: `${marker}older` });
    expect([exitCode, bodiesOf(host)]).toEqual([1, [`${marker}newer`]]);
  });

  test('fails, and says why, if its token is refused', async () => {
    const host = await commentHost(name);
    host.token = 'another';
    const { exitCode, log } = await runJob(host, { plan: marker });
    expect([exitCode, log]).toEqual([1, expect.stringMatching(/^Cannot write the comment: GET .* answered 401/)]);
    expect(log).not.toContain(commentToken);
  });
});
