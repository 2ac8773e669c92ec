import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { packageRoot, packageVersion } from '../../src/system/process/package.ts';
import { programPath } from '../support/image/programs.ts';

const folder = join(packageRoot, '.github/workflows');
const workflows = [
  ...readdirSync(folder).map((name) => join(folder, name)),
  join(packageRoot, 'examples/ci/github-actions.yml'),
];

test('actionlint and shellcheck find nothing in the workflows', async () => {
  const flags = [`-shellcheck=${await programPath('shellcheck')}`, '-pyflakes='];
  const lint = execa(await programPath('actionlint'), [...flags, ...workflows], { all: true, reject: false });
  expect(await lint).toMatchObject({ all: '', exitCode: 0 });
});

test("shellcheck finds nothing in the example's GitLab jobs", async () => {
  const jobs = Object.values(parse(readFileSync(join(packageRoot, 'examples/ci/gitlab-ci.yml'), 'utf8')));
  const input = jobs.flatMap((job) => [...job.before_script, ...job.script]).join('\n');
  const lint = execa(await programPath('shellcheck'), ['--shell=sh', '-'], { input, all: true, reject: false });
  expect(await lint).toMatchObject({ all: '', exitCode: 0 });
});

test('every action is pinned to a commit, since a tag can be moved', () => {
  const steps = workflows.flatMap((path) =>
    Object.values(parse(readFileSync(path, 'utf8')).jobs).flatMap((job) => job.steps ?? []),
  );
  for (const { uses } of steps.filter((step) => step.uses)) expect(uses).toMatch(/@[\da-f]{40}$/);
});

test("the chart has the package's version", () => {
  const chart = parse(readFileSync(join(packageRoot, 'deploy/sluice/Chart.yaml'), 'utf8'));
  expect(chart).toMatchObject({ version: packageVersion, appVersion: packageVersion });
});
