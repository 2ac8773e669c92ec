import type { AuthoredChart } from '../../../helm/release/spec/chart.ts';
import { unlessEmpty } from '../../../model/values/maps.ts';
import { validName } from '../../output/names.ts';
import type { FieldLocation } from '../../report.ts';
import type { Release, State } from '../schema.ts';
import { chartSourceOf } from './chart.ts';
import { type DeclaredRelease, optionOf } from './declared.ts';
import { helmOptionsOf, reportOptions, timeoutOf } from './options.ts';
import { patchesOf } from './patches.ts';
import { splitReferences } from './references.ts';
import { valuesOf } from './values.ts';

export interface ConvertedRelease {
  /** `NAMESPACE/NAME`. */
  readonly id: string;
  readonly kubeContext?: string;
  readonly location: FieldLocation;
  readonly needs: readonly string[];
  /** A literal `${{` in its `values` is not escaped yet. */
  readonly chart: AuthoredChart;
  readonly timeout?: string;
  readonly takeOwnership?: true;
  /** The contents of the Secret that the chart's `credentials` name. */
  readonly login?: Record<string, string>;
  /** The values that come from the environment's secrets. */
  readonly secretValues?: Record<string, unknown>;
}

export interface ReleaseContext {
  readonly environment: string;
  /** Tells this build from the others of the import, such as `staging`. */
  readonly buildName: string;
  readonly env: NodeJS.ProcessEnv;
}

export const hookAdvice =
  "Sluice runs no command; put objects into the Addon's manifests, a Job into a Helm hook, and a check into a gate";

export function isInstalled({ installed, condition }: Pick<Release, 'installed' | 'condition'>, state: State): boolean {
  const enabled = condition?.split('.').reduce<unknown>((value, key) => Object(value)[key], state.renderedvalues);
  return installed !== false && (condition === undefined || enabled === true);
}

/** Only a prepare hook can change what is rendered. With any other, the release is converted without the hook. */
export function refuseHooks({ release, location }: DeclaredRelease): { leavesReleaseOut: boolean } {
  const prepares = (release.hooks ?? []).map(({ events }) => events?.includes('prepare') ?? false);
  for (const [index, isPrepare] of prepares.entries()) {
    const effect = isPrepare
      ? 'may write the chart or its values, so the release is left out; run it yourself, and remove it'
      : `is left out, since ${hookAdvice}`;
    location.at('hooks', index).refuse(effect);
  }
  return { leavesReleaseOut: prepares.includes(true) };
}

/** helmfile has completed each entry to `[[CONTEXT/]NAMESPACE/]NAME`. A context may itself have slashes. */
function needsOf({ release, location }: DeclaredRelease): string[] {
  return (release.needs ?? []).flatMap((need, index) => {
    const [name, namespace, ...context] = need.split('/').reverse();
    if (context.reverse().join('/') === (release.kubeContext ?? '')) return `${namespace || 'default'}/${name}`;
    const message = 'Left out, since dependsOn holds within one cluster. Put the other cluster into an earlier stage.';
    location.at('needs', index).warn('OrderNotKept', message);
    return [];
  });
}

/** helmfile renders a release with patches through a chart of its own making, and forgets `setString` on the way. */
function asRendered(declared: DeclaredRelease): DeclaredRelease {
  const { release, location } = declared;
  if (!release.setString || !(release.jsonPatches || release.strategicMergePatches)) return declared;
  location
    .at('setString')
    .warn('ReleaseOptionDiffers', 'Left out, since helmfile ignores it in a release with patches.');
  return { ...declared, release: { ...release, setString: undefined } };
}

/** Converts a release. The result is usable only if this has reported no problem. */
export async function convertRelease(declared: DeclaredRelease, context: ReleaseContext): Promise<ConvertedRelease> {
  const { release, state, location } = declared;
  const { name, namespace = 'default' } = release;
  if (!release.namespace)
    location.warn('ContextNamespaceAssumed', "helmfile uses the context's namespace, which is taken to be default.");
  reportOptions(declared);
  const { fields, login } = await chartSourceOf(declared, context.env);
  const { valuesFiles, values: all } = await valuesOf(asRendered(declared));
  const secretName = validName([...new Set([namespace, name, context.buildName])].join('-'));
  const { values, valuesFrom } = splitReferences(all, secretName, location.at('values'));
  const chart = {
    releaseName: name,
    releaseNamespace: namespace,
    ...fields,
    options: helmOptionsOf(declared),
    patches: unlessEmpty(await patchesOf(declared)),
    valuesFiles: unlessEmpty(valuesFiles),
    values,
    valuesFrom: unlessEmpty(valuesFrom),
  };
  return {
    id: `${namespace}/${name}`,
    kubeContext: release.kubeContext ?? state.environments?.[context.environment]?.kubeContext,
    location,
    needs: needsOf(declared),
    chart,
    timeout: timeoutOf(declared),
    takeOwnership: optionOf(declared, 'takeOwnership') || undefined,
    login,
  };
}
