// Turns what Kustomize has built into the objects that kustomize-controller would apply.
import { z } from 'zod';
import { withMetadata } from '../../../changes/addon/spec/metadata.ts';
import type { Manifest } from '../../../helm/objects/spec/manifest.ts';
import { withoutSopsMetadata } from '../../../model/secrets/sops.ts';
import { isMapping } from '../../../model/values/merge.ts';
import { parseYaml, YamlError, yamlDocuments } from '../../../yaml/index.ts';
import { roundedIntegers } from '../../../yaml/rounded-integers.ts';
import type { FieldLocation, ImportReport } from '../../report.ts';
import { type BuiltObject, fluxKindOf, isEncrypted } from '../objects.ts';
import { BadSubstitution } from './envsubst.ts';
import type { BuildSettings } from './kustomization-file.ts';
import type { Build } from './kustomize.ts';
import type { Markers } from './markers.ts';
import { Origins, originAnnotation } from './origins.ts';
import type { Variables } from './variables.ts';

/** Labels and annotations are left for the loader to check, since a variable may still have to fill them in. */
const identity = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string(), namespace: z.string().optional() }),
});

export const readObject = (value: unknown, location: FieldLocation): Manifest | undefined =>
  location.read(identity, value);

/** An object as Kustomize has built it, before its variables are replaced. */
export interface RawObject extends BuiltObject {
  readonly text: string;
}

export function rawObjectsOf(build: Build, context: { report: ImportReport; fallback: FieldLocation }): RawObject[] {
  for (const address of build.remoteResources)
    context.fallback.refuse(
      `lacks the objects of ${address.replace(/\/\/[^/]*@/, '//')}, since nothing is fetched; keep a copy beside the kustomization (kustomize localize makes one)`,
    );
  const parsed = build.texts.flatMap((text) => {
    const value = readObject(withoutSopsMetadata(parseYaml(text)), context.fallback);
    return value ? { text, value } : [];
  });
  const origins = new Origins(
    build,
    parsed.map(({ value }) => value),
    context,
  );
  const inputs = [...build.files.values()];
  return parsed.map((each) => ({ ...each, ...origins.of(each.value), inputs }));
}

/** Returns the value of one of kustomize-controller's settings, which an object may have as a label or an annotation. */
export function settingOf({ value: { metadata } }: BuiltObject, name: string): string {
  const key = `kustomize.toolkit.fluxcd.io/${name}`;
  return String(metadata.annotations?.[key] ?? metadata.labels?.[key] ?? '').toLowerCase();
}

function withoutOrigin(object: Manifest): Manifest {
  const { annotations: { [originAnnotation]: _, ...annotations } = {}, ...metadata } = object.metadata;
  return { ...object, metadata: Object.keys(annotations).length > 0 ? { ...metadata, annotations } : metadata };
}

function substituted(raw: RawObject, variables: Variables | undefined): Manifest | undefined {
  const { location } = raw;
  const isSubstituted = variables?.areSubstituted && settingOf(raw, 'substitute') !== 'disabled';
  // Base64 hides a variable from Flux too.
  const isBase64 = raw.value.kind === 'Secret' && !raw.value.stringData;
  if (isSubstituted && !isBase64 && isEncrypted(raw))
    location.warn('FluxVariableUncertain', 'Flux also substitutes variables in encrypted values. Sluice does not.');
  try {
    const [document] = yamlDocuments(isSubstituted ? variables.substitute(raw.text, location) : raw.text);
    const [rounded] = roundedIntegers(document?.value, document?.numbers([]) ?? []);
    if (rounded && !fluxKindOf(raw)) return location.at(...rounded.path).refuse(rounded.message);
    return readObject(withoutSopsMetadata(document?.value), location);
  } catch (error) {
    if (error instanceof BadSubstitution) return location.refuse(error.message);
    if (!(error instanceof YamlError)) throw error;
    return location.refuse(`is no valid YAML once its variables are replaced: ${error.reason}`);
  }
}

/** Sluice must know what an object is called, and what each field of a Flux object but its values and patches says. */
function withKnownFields(object: Manifest, location: FieldLocation, markers: Markers): Manifest | undefined {
  const { name, namespace } = object.metadata;
  const names = markers.withDefaults({ name, namespace }, location.at('metadata'));
  const named = names && { ...object, metadata: { ...object.metadata, ...(namespace ? names : { name: names.name }) } };
  if (!named || !fluxKindOf({ value: object }) || !isMapping(object.spec)) return named;
  const passedOn = ['values', 'postRenderers', 'postBuild', 'patches', 'commonMetadata'];
  const fields = Object.entries(object.spec).filter(([field]) => !passedOn.includes(field));
  const known = markers.withDefaults(Object.fromEntries(fields), location.at('spec'));
  return known && { ...named, spec: { ...object.spec, ...known } };
}

/** Kustomize sorts keys. This puts them back in the order in which the user wrote them. */
function inOrderOf<Value>(written: unknown, built: Value): Value {
  if (Array.isArray(built)) return Object(built.map((item, index) => inOrderOf(Object(written)[index], item)));
  if (!isMapping(built) || !isMapping(written)) return built;
  const keys = Object.keys({ ...written, ...built }).filter((key) => Object.hasOwn(built, key));
  return Object(Object.fromEntries(keys.map((key) => [key, inOrderOf(written[key], built[key])])));
}

interface PostBuildContext {
  readonly settings: BuildSettings;
  readonly variables?: Variables;
  readonly markers: Markers;
  readonly keepsOrigin: boolean;
}

/** Returns undefined for an object that it refuses. */
export function finishObject(raw: RawObject, context: PostBuildContext): BuiltObject | undefined {
  const { location, file, inputs } = raw;
  const replaced = substituted(raw, context.variables);
  const known = replaced && withKnownFields(replaced, location, context.markers);
  if (!known) return undefined;
  const value = withMetadata(context.keepsOrigin ? known : withoutOrigin(known), context.settings.commonMetadata ?? {});
  return { value: inOrderOf(location.document.value, value), location, file, inputs };
}
