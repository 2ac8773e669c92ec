import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { HelmBinary } from '../../../src/helm/program/binary.ts';
import { pullChart } from '../../../src/helm/program/pull.ts';
import { workspace } from '../../support/cli/workspace.ts';

/** In the place of a chart, it downloads the registry configuration that it was given. */
const revealing = `#!/bin/sh
for each; do case $each in --destination=*) cp "$HELM_REGISTRY_CONFIG" "\${each#*=}";; esac; done
`;

const hub = 'https://index.docker.io/v1/';

test.each([
  ['docker.io', ['docker.io', hub]],
  ['registry-1.docker.io', ['registry-1.docker.io', hub]],
  ['index.docker.io', ['index.docker.io', hub]],
  ['docker.io.example.com', ['docker.io.example.com']],
  ['registry.example.com:5000', ['registry.example.com:5000']],
])('the login for %s is stored where helm looks for it', async (host, keys) => {
  const space = workspace();
  const program = space.write('helm', revealing);
  chmodSync(program, 0o755);
  const binary = new HelmBinary(space.root, { PATH: process.env.PATH, SLUICE_HELM: program });
  const login = { username: 'me', password: 'hush' };
  const source = { repositoryURL: `oci://${host}/charts`, chartName: 'app', chartVersion: '1.0.0', login };
  const { auths } = JSON.parse(await pullChart(binary, source, new AbortController().signal));
  expect(auths).toEqual(Object.fromEntries(keys.map((key) => [key, { auth: btoa('me:hush') }])));
});
