// The steps that make Flux, Argo CD and Sveltos give up their objects without deleting them.
import { distinct } from '../../../model/reporting/difference-summary.ts';
import type { ForeignClaim } from '../../../model/reporting/foreign-claim.ts';
import { shellCommand } from '../../../model/values/shell.ts';

export type ClusterClaim = ForeignClaim & { readonly cluster: string };

export interface HandoverStep {
  readonly instruction: string;
  /** Lines for a POSIX shell. A step without any is done by hand. */
  readonly commands: readonly string[];
}

const kubectl = ({ context, cluster }: ClusterClaim, args: readonly string[]): string =>
  shellCommand(['kubectl', `--context=${context ?? cluster}`, ...args]);

const mergePatch = (patch: object): string[] => ['--type=merge', `--patch=${JSON.stringify(patch)}`];

/** Returns kubectl's arguments for a HelmRelease or a Kustomization. */
function fluxResourceOf({ kind, name: key }: ClusterClaim): string[] {
  const [name = '', namespace = 'flux-system'] = key.split('/').toReversed();
  const group = kind === 'HelmRelease' ? 'helm' : 'kustomize';
  return ['-n', namespace, `${kind.toLowerCase()}.${group}.toolkit.fluxcd.io/${name}`];
}

/** The annotation keeps the Kustomization that has applied the resource from resuming it. */
const suspension = {
  metadata: { annotations: { 'kustomize.toolkit.fluxcd.io/reconcile': 'disabled' } },
  spec: { suspend: true },
};

const suspendFlux = (claims: readonly ClusterClaim[]): HandoverStep => ({
  instruction:
    'Suspend what Flux has for these addons. Flux then no longer changes their objects, and deletes none of them even if the resource itself is deleted. A suspended Kustomization stops applying all of its files.',
  commands: claims.map((claim) => kubectl(claim, ['patch', ...fluxResourceOf(claim), ...mergePatch(suspension)])),
});

const deleteFlux = (claims: readonly ClusterClaim[]): HandoverStep => ({
  instruction:
    "Once you no longer need the way back, take those resources out of the clusters' folders in Git. Only then delete them, or Flux creates them anew and takes the objects back.",
  commands: claims.map((claim) => kubectl(claim, ['delete', ...fluxResourceOf(claim), '--ignore-not-found'])),
});

/** An Application outside Argo CD's own namespace is tracked as NAMESPACE_NAME. */
function applicationOf({ name: tracked }: ClusterClaim): { kubectl: string; resource: string } {
  const [name = '', namespace] = tracked.split('_').toReversed();
  return {
    kubectl: shellCommand(['in_argocd', ...(namespace ? ['-n', namespace] : [])]),
    resource: shellCommand([`application.argoproj.io/${name}`]),
  };
}

function deleteApplications(claims: readonly ClusterClaim[]): HandoverStep[] {
  const applications = claims.map(applicationOf);
  const owner = shellCommand(['-o', 'jsonpath={.metadata.ownerReferences[?(@.kind=="ApplicationSet")].name}']);
  const withoutFinalizers = shellCommand(mergePatch({ metadata: { finalizers: null } }));
  return [
    {
      instruction:
        'If a parent Application or a pipeline applies these Applications or their ApplicationSets, turn its automated sync off.',
      commands: [],
    },
    {
      instruction:
        'Set ARGOCD_CONTEXT to the kubeconfig context in which Argo CD runs, and ARGOCD_NAMESPACE unless that is argocd. Then define:',
      commands: ['in_argocd() { kubectl --context="${ARGOCD_CONTEXT:?}" -n "${ARGOCD_NAMESPACE:-argocd}" "$@"; }'],
    },
    {
      instruction:
        'Delete the ApplicationSets that would create the Applications again. Their other Applications stay, and go on syncing.',
      commands: applications.map(
        ({ kubectl, resource }) =>
          `for set in $(${kubectl} get ${resource} ${owner}); do ${kubectl} delete "applicationset.argoproj.io/$set" --cascade=orphan; done`,
      ),
    },
    {
      instruction: 'Delete the Applications without their finalizers, which are what would delete the objects.',
      commands: applications.map(
        ({ kubectl, resource }) => `${kubectl} patch ${resource} ${withoutFinalizers} && ${kubectl} delete ${resource}`,
      ),
    },
  ];
}

const leaveSveltos = (claims: readonly ClusterClaim[]): HandoverStep => ({
  instruction: `Set stopMatchingBehavior: LeavePolicies on the ${distinct(claims.map(({ kind, name }) => `${kind} ${name}`)).join(', ')}. Only then take these clusters out of the selectors.`,
  commands: [],
});

const removeMarks = (claims: readonly ClusterClaim[]): HandoverStep => ({
  instruction: 'Remove the marks by which Sluice sees that another tool manages the objects. This restarts no pod.',
  commands: claims.flatMap((claim) => claim.removeMarks.map((args) => kubectl(claim, args))),
});

const manage: HandoverStep = {
  instruction: 'Remove mode: Observe from these Clusters, and apply the files. sluice status then shows the takeover.',
  commands: [],
};

export function stepsToLetGo(claims: readonly ClusterClaim[]): HandoverStep[] {
  const forTool = (tool: ForeignClaim['tool'], stepsOf: (some: ClusterClaim[]) => HandoverStep | HandoverStep[]) => {
    const some = claims.filter((claim) => claim.tool === tool);
    return some.length > 0 ? [stepsOf(some)].flat() : [];
  };
  const steps = [
    ...forTool('Flux', suspendFlux),
    ...forTool('Argo CD', deleteApplications),
    ...forTool('Sveltos', leaveSveltos),
    ...(claims.length > 0 ? [removeMarks(claims), manage] : []),
    ...forTool('Flux', deleteFlux),
  ];
  return steps.map((step) => ({ ...step, commands: distinct(step.commands) }));
}
