import { readAuthorities, readToken } from '../../../agent/files.ts';
import { agentManifests } from '../../../agent/manifests.ts';
import { InvalidInput } from '../../../model/reporting/errors.ts';
import { resourceName } from '../../../model/resources/resource.ts';
import { packageVersion } from '../../../system/process/package.ts';
import { toYaml } from '../../../yaml/index.ts';
import type { Handler } from '../../invocation.ts';
import { print } from '../../output.ts';
import { type AgentFlags, namespaceOf, serverToDial } from './settings.ts';

export const agentManifestsHandler: Handler<AgentFlags & { image?: string; clusterRole: string }> = async (
  invocation,
) => {
  const { io, options } = invocation;
  const { tokenFile, caFile, clusterRole, image = `sluice:${packageVersion}` } = options;
  const [cluster] = invocation.args;
  const [server, namespace] = [serverToDial(invocation), namespaceOf(options)];
  if (cluster !== undefined && !resourceName.safeParse(cluster).success)
    throw new InvalidInput('the argument must be the name of a Cluster; give a token with --token-file');
  const given = tokenFile === undefined ? undefined : await readToken(tokenFile);
  if (given && given.cluster !== (cluster ?? given.cluster))
    throw new InvalidInput(`the token is for cluster ${given.cluster}, not ${cluster}`);
  const ca = caFile === undefined ? undefined : await readAuthorities(caFile);
  const items = agentManifests({ server, namespace, image, clusterRole, ca, token: given?.token });
  await print(invocation, { apiVersion: 'v1', kind: 'List', items }, () => items.map(toYaml).join('---\n'));
  if (!options.image)
    io.stderr.write(`The image is ${image}. If the cluster pulls it under another name, give --image.\n`);
  if (cluster && !given)
    io.stderr.write(
      `These objects hold no token. If the agent has to enrol, run "sluice agent token ${cluster} > token", and print them again with --token-file token.\n`,
    );
};
