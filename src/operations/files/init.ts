import { Kubeconfig } from '../../kube/auth/kubeconfig.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { clusterType } from '../../model/resources/cluster.ts';
import { apiVersion, newResource, resourceName } from '../../model/resources/resource.ts';
import { type StageSpec, sequenceType } from '../../model/resources/sequence.ts';
import { generatedName } from '../../model/values/digest.ts';
import { guessEnvironment } from '../../model/values/environment.ts';
import { toYaml } from '../../yaml/index.ts';

/**
 * Names each cluster after its context, or after the last part of an EKS ARN or a GKE context. A name that is invalid
 * or shared is replaced by a generated one.
 */
function clusterNames(contexts: readonly string[]): string[] {
  const short = contexts.map((context) =>
    (context.split(/[/_@]/).at(-1) ?? '')
      .toLowerCase()
      .replaceAll(/[^a-z0-9.]+/g, '-')
      .replaceAll(/^-|-$/g, ''),
  );
  return contexts.map((context, index) => {
    const name = short[index] ?? '';
    const isUsable = resourceName.safeParse(name).success && short.indexOf(name) === short.lastIndexOf(name);
    return isUsable || (name === context && resourceName.safeParse(name).success)
      ? name
      : generatedName('cluster', context);
  });
}

const exampleAddon = `# An addon to start from:
#
# ---
# apiVersion: ${apiVersion}
# kind: Addon
# metadata:
#   name: podinfo
# spec:
#   clusterSelector: {}
#   sequence: standard
#   helmCharts:
#     - repositoryURL: https://stefanprodan.github.io/podinfo
#       chartName: podinfo
#       chartVersion: "6.9.0"
#       releaseName: podinfo
#       releaseNamespace: podinfo
`;

/** Returns a file with a Cluster for each context of the kubeconfig, and a Sequence over them. It contacts nothing. */
export async function startingFile(kubeconfigPaths: readonly string[]): Promise<{ text: string; clusters: number }> {
  const contexts = (await Kubeconfig.load(kubeconfigPaths)).contexts();
  if (contexts.length === 0)
    throw new InvalidInput(
      `there are no contexts in ${kubeconfigPaths.join(' or ')}; name another kubeconfig with --kubeconfig, or start local clusters with: sluice sandbox up`,
    );
  const names = clusterNames(contexts);
  const clusters = contexts.map((context, index) =>
    newResource(
      clusterType,
      { name: names[index] ?? '', labels: { environment: guessEnvironment(context) } },
      { connection: { context } },
    ),
  );
  const early = ['Dev', 'Int']
    .filter((environment) => contexts.some((context) => guessEnvironment(context) === environment))
    .map(
      (environment): StageSpec => ({
        name: environment.toLowerCase(),
        selector: { matchLabels: { environment } },
        soak: '10m',
      }),
    );
  const last: StageSpec = { name: 'ope', approval: true, maxConcurrency: '25%' };
  const sequence = newResource(sequenceType, { name: 'standard' }, { stages: [...early, last] });
  const header =
    '# Each environment label is a guess from the name of the context. Check them: they decide the stages.\n';
  return {
    text: `${header}${[...clusters, sequence].map(toYaml).join('---\n')}\n${exampleAddon}`,
    clusters: clusters.length,
  };
}
