// This file finds the packaged charts of a folder, and pairs each with the version that it is upgraded to.
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import semver from 'semver';
import { chartMetadata } from '../../../src/helm/chart.ts';
import { messageOf } from '../../../src/model/reporting/errors.ts';
import { readArchive } from '../../../src/system/files/file-set.ts';

async function readPackage(folder, file) {
  const path = resolve(folder, file);
  const { name, version } = chartMetadata(await readArchive(await readFile(path)));
  const values = [basename(file, '.tgz'), name].map((each) => resolve(folder, `${each}.values.yaml`)).find(existsSync);
  // helm also takes versions such as 1.2.
  const order = semver.parse(version, { loose: true }) ?? semver.coerce(version);
  if (!order) throw new Error(`"${version}" is not a version`);
  return { path, name, version: String(version), order, values };
}

/**
 * Returns a trial for each version that has a next one, and one without `to` for a chart that has a single version.
 * `only` narrows them to the charts of those names. `unreadable` has a sentence for each file that is no chart.
 */
export async function trialsIn(folder, only = []) {
  const packages = [];
  const unreadable = [];
  for (const file of (await readdir(folder)).filter((each) => each.endsWith('.tgz')).sort()) {
    await readPackage(folder, file).then(
      (found) => packages.push(found),
      (error) => unreadable.push(`${join(folder, file)} is not a packaged chart: ${messageOf(error)}`),
    );
  }
  const names = [...new Set(packages.map(({ name }) => name))].sort();
  const unknown = only.find((name) => !names.includes(name));
  if (unknown) throw new Error(`${folder} has no chart named ${unknown}. It has: ${names.join(', ')}`);
  if (names.length + unreadable.length === 0)
    throw new Error(`${folder} has no .tgz file. Make one with helm package.`);

  const trials = (only.length > 0 ? only : names).flatMap((name) => {
    const byVersion = new Map(packages.filter((each) => each.name === name).map((each) => [each.version, each]));
    const versions = [...byVersion.values()].sort((a, b) => semver.compareBuild(a.order, b.order));
    const starts = versions.length > 1 ? versions.slice(0, -1) : versions;
    return starts.map((from, index) => ({ name, from, to: versions[index + 1] }));
  });
  return { trials, unreadable: only.length > 0 ? [] : unreadable };
}
