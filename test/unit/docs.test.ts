import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { workspace } from '../support/workspace.ts';

const filesIn = (folder, ending) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(folder, name));
const read = (path) => readFileSync(path, 'utf8');
const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, first]) => first);

test('every link between the pages leads somewhere', () => {
  const links = ['README.md', 'CONTRIBUTING.md', 'SECURITY.md', ...filesIn('docs', '.md')].flatMap((page) =>
    matches(read(page), /\]\((?!https?:|#)([^)#]+)/g).map((target) => join(dirname(page), target)),
  );
  expect(links.length).toBeGreaterThan(10);
  expect(links.filter((path) => !existsSync(path))).toEqual([]);
});

test('the addon of the first steps fits the file that init writes', async () => {
  const { write, expecting, json } = workspace();
  write('kubeconfig', { contexts: [{ name: 'dev', context: {} }] });
  const { stdout } = await expecting(0, 'init -');
  write('sluice.yaml', `${stdout}\n${matches(read('docs/getting-started.md'), /```yaml\n(.*?)```/gs)[0]}`);
  expect((await json('validate -f sluice.yaml')).resources).toContain('Addon/podinfo');
});
