import { expect, test } from 'vitest';
import { HelmBinary, HelmError } from '../../../src/helm/program/binary.ts';
import { HelmClient } from '../../../src/helm/program/client.ts';
import { Unreachable } from '../../../src/model/reporting/errors.ts';
import { workspace } from '../../support/cli/workspace.ts';
import { reply, scriptedServer } from '../../support/servers/api-server.ts';

test.each([
  ['the chart, if the cluster answers', 200, HelmError],
  ['the cluster, if it has stopped serving', 503, Unreachable],
])('a failure of helm is put down to %s', async (_, status, kind) => {
  const server = await scriptedServer((_, response) => reply(response, status));
  const releases = new HelmClient(new HelmBinary(workspace().root, { PATH: process.env.PATH, SLUICE_HELM: 'false' }));
  const operation = { client: server.client(), timeoutMs: 60_000, signal: new AbortController().signal };
  await expect(releases.uninstall({ name: 'app', namespace: 'app' }, operation)).rejects.toBeInstanceOf(kind);
});
