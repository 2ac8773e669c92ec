import { symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chartMetadata, hasDefinitions, withoutTemplates } from '../../../src/helm/chart.ts';
import { readChartFolder } from '../../../src/load/local/chart-folder.ts';
import { directoryTree } from '../../../src/sources/directory/directory.ts';
import { decodeFileSet, encodeFileSet, maxFileSetBytes, readArchive } from '../../../src/system/files/file-set.ts';
import { workspace } from '../../support/cli/workspace.ts';
import { packChart } from '../../support/servers/chart-servers.ts';

function folderOf(files) {
  const { root, write } = workspace();
  for (const [path, content] of Object.entries(files)) write(`chart/${path}`, content);
  return join(root, 'chart');
}

test('a folder and its archive give the same bytes, which decode to the same files', async () => {
  const files = { 'Chart.yaml': Buffer.from('a'), 'files/é.bin': Buffer.from([0, 255]), empty: Buffer.alloc(0) };
  const folder = folderOf(files);
  const bytes = encodeFileSet(await readChartFolder(directoryTree(), folder));
  expect(encodeFileSet(await readArchive(await packChart(folder)))).toEqual(bytes);
  expect(Object.fromEntries(decodeFileSet(bytes))).toEqual(files);
});

test.each(['*.bak\ndocs/\n', '\ufeff*.bak\r\ndocs/\r\n'])('the ignore file %j and .git are honoured', async (rules) => {
  const folder = folderOf({ '.helmignore': rules, 'a/b.bak': '', 'docs/c': '', '.git/HEAD': '', kept: '' });
  expect([...(await readChartFolder(directoryTree(), folder, '.helmignore')).keys()].sort()).toEqual([
    '.helmignore',
    'kept',
  ]);
});

test('links are followed, but not in a circle', async () => {
  const folder = folderOf({ 'a/b': 'text' });
  symlinkSync('a', join(folder, 'link'));
  expect(String((await readChartFolder(directoryTree(), folder)).get('link/b'))).toBe('text');
  symlinkSync('..', join(folder, 'a/up'));
  await expect(readChartFolder(directoryTree(), folder)).rejects.toThrow('a link to a folder above it');
});

test('a folder or an archive past the limit is refused', async () => {
  const folder = folderOf({ big: '' });
  truncateSync(join(folder, 'big'), maxFileSetBytes + 1);
  await expect(readChartFolder(directoryTree(), folder)).rejects.toThrow('more than 100 MiB');
  await expect(readArchive(await packChart(folder))).rejects.toThrow('more than 100 MiB');
});

test.each([
  ['empty', () => Buffer.alloc(0)],
  ['a web page', () => Buffer.from('<html>'.repeat(500))],
  ['cut short', (whole) => whole.subarray(0, whole.length - 30)],
])('an archive that is %s is refused', async (_, spoil) => {
  const whole = await packChart(folderOf({ 'Chart.yaml': 'name: a' }));
  await expect(readArchive(spoil(whole))).rejects.toThrow('not a whole .tgz');
});

test.each(['../a', '/a', 'a/../../b'])('a stored path %s is refused', (path) => {
  expect(() => decodeFileSet(Buffer.from(JSON.stringify({ [path]: '' })))).toThrow('leaves its folder');
});

test('a version is read as it was written', () => {
  expect(chartMetadata(new Map([['Chart.yaml', Buffer.from('name: a\nversion: 1.10')]])).version).toBe('1.10');
});

test('CRDs are found inside a packed dependency', async () => {
  const packed = await packChart(folderOf({ 'crds/a.yaml': '', 'templates/b.yaml': '' }));
  const chart = new Map([['charts/sub-1.tgz', packed]]);
  expect(await hasDefinitions(chart)).toBe(true);
  expect([...(await withoutTemplates(chart)).keys()]).toEqual(['charts/sub-1/crds/a.yaml']);
});
