// The values of a HelmRelease, in the order in which helm-controller merges them.
import { hasPlaceholders } from '../../../model/expressions/substitution.ts';
import { encryptedPart, isCiphertext, isSopsFile, withoutSopsMetadata } from '../../../model/secrets/sops.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { isMapping, type Mapping, mergeMappings, textsIn } from '../../../model/values/merge.ts';
import { parseAllYaml, YamlError } from '../../../yaml/index.ts';
import type { FieldLocation } from '../../report.ts';
import { parseValuePath, type ValuePath } from '../../set-flag.ts';
import { hasMarkers } from '../build/markers.ts';
import { valueAt } from '../build/origins.ts';
import type { EnvironmentContext } from '../context.ts';
import { type BuiltObject, dataOf, notInFiles, type Reference, seenFrom, titleOf, type WithSpec } from '../objects.ts';
import type { HelmReleaseSpec, ValuesReference } from '../schema/helm-release.ts';
import { plaintextOf } from '../secrets.ts';
import { arrangeLayers, type KnownLayer, type Layer, replaces, type ValueFields } from './layers.ts';
import { isTargetPath, secretValueLayer, withoutSecretVariables } from './secret-values.ts';
import { assignAt, nestedUnder, parseSetValue } from './set-value.ts';

/** An entry of `valuesFrom`, with its object and text as far as the files have them. */
interface ValuesEntry extends ValuesReference {
  readonly reference: Reference;
  readonly key: string;
  readonly object?: BuiltObject;
  readonly text?: string;
  readonly at: FieldLocation;
}

/** Flux reads only the first document of a text. */
function parseValues(text: string, at: FieldLocation): Mapping | undefined {
  try {
    const [values = {}] = parseAllYaml(text);
    return isMapping(values) ? Object(withoutSopsMetadata(values)) : at.refuse('does not name a mapping of values');
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    return at.refuse(`names values that are no valid YAML, at their line ${error.line}: ${error.reason}`);
  }
}

/** Returns the file that a generator has made a text from, if Sluice would read the same values in it. */
function fileWith(text: string, values: Mapping, { inputs }: BuiltObject): string | undefined {
  const file = inputs.find((each) => each.text === text.replace(/^\uFEFF/, ''));
  const [only, ...others] = file?.documents ?? [];
  const isSame = others.length === 0 && sameJson(only?.value ?? {}, values) && !hasPlaceholders([values, file?.path]);
  return isSame ? file?.path : undefined;
}

function skipMissing({ reference, object, key, optional, at }: ValuesEntry): true | undefined {
  if (!optional) return at.refuse(object ? `${titleOf(reference)} has no key ${key}` : notInFiles(reference));
  if (!object) at.warn('FluxOptionalLeftOut', 'Left out, since this ConfigMap is not in the files.');
  return true;
}

class ValuesReader {
  readonly #context: EnvironmentContext;
  /** The layers below the inline values, and those above them. */
  readonly below: Layer[] = [];
  readonly above: Layer[] = [];
  /** These two follow helm-controller's own variables, which tells whether a `targetPath` wins. */
  readonly #inline: Mapping;
  #merged: Mapping = {};

  constructor(inline: Mapping, context: EnvironmentContext) {
    this.#inline = structuredClone(inline);
    this.#context = context;
  }

  /** Returns undefined if it refuses the entry. */
  read(entry: ValuesEntry): true | undefined {
    const { kind, object, text, targetPath, at } = entry;
    if (text === undefined && (object || kind === 'ConfigMap')) return skipMissing(entry);
    if (kind === 'ConfigMap' && isCiphertext(text))
      return at.refuse('names an encrypted ConfigMap; move these values into an encrypted file or Secret');
    if (kind === 'Secret' && hasMarkers(text))
      return at.refuse('names a Secret with variables that are secret or not in the files; write their values into it');
    return targetPath ? this.#readValue(entry, targetPath) : this.#readMapping(entry);
  }

  #readMapping({ kind, reference, key, object, text = '', optional, at }: ValuesEntry): true | undefined {
    const isEncrypted = isSopsFile(text);
    const isReadable = kind === 'ConfigMap' || isEncrypted || plaintextOf(object);
    const values = isReadable ? parseValues(text, at) : {};
    if (!values) return undefined;
    this.#merged = mergeMappings([this.#merged, structuredClone(values)]);
    // The values of a plain file would no longer be treated as secret.
    const file = object && (kind === 'ConfigMap' || isEncrypted) ? fileWith(text, values, object) : undefined;
    if (kind === 'ConfigMap' || file) return this.add({ values, file, isEncrypted }, this.below, at);
    const { secrets, environment } = this.#context;
    const name = secrets.nameOf({ reference, object, environment, at });
    this.below.push({ source: { secretRef: { name, key, ...(optional && { optional }) } } });
    return true;
  }

  #readValue(entry: ValuesEntry, targetPath: string): true | undefined {
    const { kind, literal, object, text = '', at } = entry;
    const path = parseValuePath(targetPath);
    if (!path) return at.at('targetPath').refuse('must be one path, as for helm --set');
    const isKnown = kind === 'ConfigMap' || plaintextOf(object);
    const value = literal ? text : parseSetValue(isKnown ? text : '');
    if (value === undefined)
      return at.refuse('names a text with a comma or a brace, which Flux reads as for helm --set; escape it');
    if (kind === 'Secret' && !isTargetPath(path))
      return at
        .at('targetPath')
        .refuse('sets an item of a list, which Sluice cannot; put the whole list into the Secret');
    const layers = this.#assign(path, value, at) ? this.above : this.below;
    if (kind === 'Secret') {
      layers.push(secretValueLayer({ ...entry, path, parse: literal ? undefined : parseSetValue }, this.#context));
      return true;
    }
    // A list is replaced whole, so the layer has the list with the item in it.
    const firstIndex = path.findIndex((key) => typeof key === 'number');
    const keys = firstIndex < 0 ? path : path.slice(0, firstIndex);
    return this.add({ values: nestedUnder(keys, structuredClone(valueAt(this.#merged, keys))) }, layers, at);
  }

  /**
   * Returns whether the value wins over the inline values. Flux merges those in, sets the value, and merges them again
   * at the end. So the value wins only where the merge has not copied their mapping, and it lands in that very mapping.
   */
  #assign(path: ValuePath, value: unknown, at: FieldLocation): boolean {
    this.#merged = mergeMappings([this.#merged, this.#inline]);
    const probe = Symbol('value');
    assignAt(this.#merged, path, probe);
    const wins = valueAt(this.#inline, path) === probe;
    assignAt(this.#merged, path, value);
    if (!wins && replaces(this.#inline, path))
      at.note('OptionNotNeeded', 'This entry has no effect, since Flux lets the inline value at its targetPath win.');
    return wins;
  }

  /** Adds known values to `layers`. Returns undefined if it refuses them. */
  add(layer: KnownLayer, layers: Layer[], at: FieldLocation): true | undefined {
    const { markers, mentions } = this.#context;
    for (const text of textsIn(layer.values)) mentions.add(text);
    if (layer.file) {
      layers.push(layer);
      return true;
    }
    if (encryptedPart(layer.values))
      return at.refuse('has encrypted values; move them into an encrypted values file of their own');
    const split = withoutSecretVariables(layer.values, at, this.#context);
    const values = markers.withPlaceholders(split.values, at);
    if (values) layers.push({ values }, ...split.layers);
    return values && true;
  }
}

export function valuesOf(
  { object: release, spec, at }: WithSpec<HelmReleaseSpec>,
  context: EnvironmentContext,
): ValueFields | undefined {
  const reader = new ValuesReader(spec.values ?? {}, context);
  const results = (spec.valuesFrom ?? []).map((given, position) => {
    const reference = seenFrom(release, given);
    const [object, key] = [context.index.use(reference), given.valuesKey || 'values.yaml'];
    const text = object && dataOf(object).get(key);
    return reader.read({ ...given, reference, key, object, text, at: at.at('valuesFrom', position) });
  });
  results.push(reader.add({ values: spec.values ?? {} }, reader.below, at.at('values')));
  return results.every(Boolean) ? arrangeLayers([...reader.below, ...reader.above], at.at('valuesFrom')) : undefined;
}
