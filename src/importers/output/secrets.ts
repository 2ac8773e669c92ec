// Moves what looks secret out of an addon, and into a Secret that the addon then refers to.
import type { AuthoredManifestSource } from '../../changes/addon/spec/manifest-source.ts';
import type { AuthoredChart, AuthoredSource } from '../../helm/release/spec/chart.ts';
import { expressionsIn, mapStrings, textAroundPlaceholders } from '../../model/expressions/substitution.ts';
import { formatPath } from '../../model/reporting/wording.ts';
import type { FieldPath } from '../../model/resources/resource.ts';
import type { Secret, SecretKeyRef } from '../../model/resources/secret.ts';
import { looksSecret, mapScalars } from '../../model/secrets/secret-values.ts';
import { sameJson } from '../../model/values/digest.ts';
import { unlessEmpty } from '../../model/values/maps.ts';
import { isMapping, type Mapping, mergeMappings, textsIn } from '../../model/values/merge.ts';
import { toYaml } from '../../yaml/index.ts';
import type { FieldLocation } from '../report.ts';
import { UniqueNames } from './names.ts';
import { splitValues } from './values.ts';
import type { AddonFields } from './variant.ts';

/** The Secret of one addon. Variants with the same secret text share a key, so that they need no override. */
export class AddonSecret implements Secret {
  readonly name: string;
  readonly data: Record<string, string> = {};
  /** What was moved here, for the user to check. */
  readonly moved = new Set<string>();
  readonly #keys = new UniqueNames();

  constructor(name: string) {
    this.name = name;
  }

  add(text: string, ...wishes: string[]): SecretKeyRef {
    const key = Object.keys(this.data).find((each) => this.data[each] === text) ?? this.#keys.take(...wishes);
    this.data[key] = text;
    return { name: this.name, key };
  }
}

export interface SecretContext {
  readonly secret: AddonSecret;
  readonly environment: string;
  /** The texts in which a detector has found a credential. */
  readonly detected: ReadonlySet<string>;
}

class CannotMove extends Error {}

const leavesOf = (value: unknown, path: FieldPath = []): string[] =>
  isMapping(value)
    ? Object.entries(value).flatMap(([key, part]) => leavesOf(part, [...path, key]))
    : [formatPath(path)];

/** Returns YAML for a Secret, whose text Sluice takes as it is. */
function secretText(value: unknown, subject: string): string {
  if (expressionsIn(value).length > 0)
    throw new CannotMove(
      `${subject} looks secret and also differs by cluster, and a Secret takes no placeholders; give each cluster a Secret of its own, and refer to it with secretRef`,
    );
  return toYaml(mapStrings(value, (text) => textAroundPlaceholders(text).join('')));
}

/** A value that a placeholder fills in is not in the output, so only the text around it can give a secret away. */
function isSecretScalar(scalar: string | number, keys: readonly string[], { detected }: SecretContext): boolean {
  if (detected.has(String(scalar))) return true;
  if (expressionsIn(scalar).length === 0) return looksSecret(scalar, keys);
  return textAroundPlaceholders(String(scalar)).some((text) => looksSecret(text, []) || /:\/\/[^\s/]+@$/.test(text));
}

type ValueFields = Pick<AuthoredChart, 'values' | 'valuesFrom'>;

/**
 * Moves a chart's or an override's secret values into valuesFrom. `earlier` has those that were moved before. valuesFrom
 * wins over every override's values, so a value that replaces one of `earlier` is moved too.
 */
function moveValues<Layer extends ValueFields>(layer: Layer, earlier: Mapping[], context: SecretContext): Layer {
  const split = (values: Mapping, below?: Mapping): { plain: Mapping; sources: AuthoredSource[] } => {
    const { plain, secret } = splitValues(values, (scalar, keys) => isSecretScalar(scalar, keys, context), below);
    if (!unlessEmpty(secret)) return { plain, sources: [] };
    const withPlaceholder = leavesOf(splitValues(secret, (scalar) => expressionsIn(scalar).length > 0).secret);
    const text = secretText(secret, `the value ${withPlaceholder[0]}`);
    earlier.push(secret);
    for (const leaf of leavesOf(secret)) context.secret.moved.add(leaf);
    return { plain, sources: [{ secretRef: context.secret.add(text, 'values', `values-${context.environment}`) }] };
  };
  const own = split(layer.values ?? {}, mergeMappings(earlier));
  const later = (layer.valuesFrom ?? []).flatMap((source) => {
    if (!source.values) return source;
    const { plain, sources } = split(source.values);
    return [...(unlessEmpty(plain) ? [{ values: plain }] : []), ...sources];
  });
  const valuesFrom = [...own.sources, ...later];
  return {
    ...layer,
    values: unlessEmpty(own.plain),
    valuesFrom: unlessEmpty(valuesFrom),
  };
}

/** Many fields of an object look like keys and are none, so this goes only by the names of variables and of data. */
function holdsSecret(object: Mapping, { detected }: SecretContext): boolean {
  if (object.kind === 'Secret') return textsIn([object.data, object.stringData]).length > 0;
  let found = false;
  mapScalars(object, (scalar, keys) => {
    const isSetting = keys.at(-2) === 'env' || (keys.length === 2 && keys[0] === 'data');
    const isNamedSecret =
      isSetting && scalar !== '' && expressionsIn(scalar).length === 0 && looksSecret('text', keys.slice(-1));
    found ||= detected.has(String(scalar)) || (isNamedSecret && looksSecret(scalar, keys.slice(-1)));
  });
  return found;
}

function moveManifest<Source extends AuthoredManifestSource>(source: Source, context: SecretContext): Source {
  const { inline } = source;
  if (!inline || !holdsSecret(inline, context)) return source;
  const title = `${inline.kind} ${inline.metadata.name}`;
  const secretRef = context.secret.add(secretText(inline, title), title, `${title}-${context.environment}`);
  context.secret.moved.add(title);
  return { ...source, inline: undefined, secretRef };
}

function moveChartValues(chart: AuthoredChart, context: SecretContext): AuthoredChart {
  const earlier: Mapping[] = [];
  const own = moveValues(chart, earlier, context);
  const overrides = chart.overrides?.map((override, index, all) => {
    const moved = moveValues(override, earlier, context);
    const followsSources = [chart, ...all.slice(0, index)].some(({ valuesFrom = [] }) => valuesFrom.length > 0);
    if (followsSources && !sameJson(moved.values ?? {}, override.values ?? {}))
      throw new CannotMove(
        'has a secret value for some clusters, which in a Secret would win over its other valuesFrom; move that value into one of those',
      );
    return moved;
  });
  return { ...own, overrides };
}

/** Returns the spec without its secrets. If one cannot be moved, this refuses the addon and returns undefined. */
export function withoutSecrets<Spec extends AddonFields>(
  spec: Spec,
  location: FieldLocation,
  context: SecretContext,
): Spec | undefined {
  try {
    const moved = {
      ...spec,
      helmCharts: spec.helmCharts?.map((chart) => moveChartValues(chart, context)),
      manifests: spec.manifests?.map((entry) => ({
        ...moveManifest(entry, context),
        overrides: entry.overrides?.map((override) => moveManifest(override, context)),
      })),
    };
    if (textsIn(moved).some((text) => context.detected.has(text)))
      throw new CannotMove('has a credential outside its values, such as in a patch; move that into a Secret');
    return JSON.parse(JSON.stringify(moved));
  } catch (error) {
    if (error instanceof CannotMove) return location.refuse(error.message);
    throw error;
  }
}
