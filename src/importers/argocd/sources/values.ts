import type { AuthoredChart } from '../../../helm/release/spec/chart.ts';
import { groupBy, unlessEmpty } from '../../../model/values/maps.ts';
import { isMapping, type Mapping, mergeMappings } from '../../../model/values/merge.ts';
import { parseSetList, parseValuePath, typedBySet, unescaped, type ValuePath, withValueAt } from '../../set-flag.ts';
import { markerOf, replaceMarkers, soleLookup } from '../clusters/lookup.ts';
import { toPlaceholders, typedMarker, withSafeMarkers, yamlWithMarkers } from '../clusters/placeholders.ts';
import type { Field } from '../field.ts';
import { readInRepository } from '../repository/files.ts';
import type { HelmSettings } from '../schema.ts';
import { entryIn } from '../templates/values.ts';
import { type SourceContext, type SourceFolder, withBuildVariables } from './context.ts';
import { checkLastLine, locateFile, type NamedFile, readValuesFile, usageOf, valuesFilesOf } from './values-files.ts';

interface Parameter {
  readonly path: ValuePath;
  readonly value: unknown;
}

/** `valuesObject` is not merged over `values`, but takes its place. */
function inlineValues({ values, valuesObject }: HelmSettings, field: Field): Mapping {
  const at = field.at('values');
  if (valuesObject && values) at.note('OptionNotNeeded', 'Left out, since Argo CD ignores it beside valuesObject.');
  if (!valuesObject) checkLastLine(values ?? '', at);
  const documents = valuesObject ? [valuesObject] : yamlWithMarkers(values ?? '', at);
  return documents.every(isMapping) ? mergeMappings(documents) : at.fail('is not a mapping');
}

/**
 * Returns a parameter's value, with `type` applied to each text. Argo CD escapes commas, except in a list such as
 * `{a,b}`. Returns undefined for a value that helm would read as more than one.
 */
function parseSetValue(text: string, type: (text: string) => unknown): unknown {
  if (text.startsWith('{')) return parseSetList(text)?.map(type);
  return /(?<!\\)(\\\\)+,/.test(text) ? undefined : type(unescaped(text));
}

const pathAt = (name: string, field: Field): ValuePath =>
  parseValuePath(field.evaluated(name)) ?? field.refuse('must be keys joined by ".", such as a.b[0].c');

function valueOfParameter(
  given: string,
  forceString: boolean | undefined,
  context: SourceContext,
  field: Field,
): unknown {
  const type = (text: string): unknown => {
    const lookup = soleLookup(text);
    const value = lookup ? typedMarker(lookup, 'set', field) : typedBySet(text);
    return typeof value === 'number' && !Number.isSafeInteger(value)
      ? field.refuse('is a number that Sluice would round; set forceString')
      : value;
  };
  const parse = (text: string): unknown =>
    parseSetValue(withBuildVariables(text, context, field), forceString ? String : type);
  const value = parse(withSafeMarkers(given, field, parse));
  return value === undefined ? field.refuse('is not one value for helm --set; put it into valuesObject') : value;
}

/** helm applies `--set`, then `--set-string`, then `--set-file`. */
async function parametersOf(
  chart: SourceFolder | undefined,
  context: SourceContext,
  field: Field,
): Promise<Parameter[]> {
  const { parameters = [], fileParameters = [] } = context.source.helm ?? {};
  const read = parameters.map(({ name, value = '', forceString }, index) => ({
    path: pathAt(name, field.at('parameters', index, 'name')),
    value: valueOfParameter(value, forceString, context, field.at('parameters', index, 'value')),
    forceString: forceString ?? false,
  }));
  const byFlag = groupBy(read, ({ forceString }) => forceString);
  const all: Parameter[] = [...(byFlag.get(false) ?? []), ...(byFlag.get(true) ?? [])];
  for (const [index, { name, path: entry }] of fileParameters.entries()) {
    const at = field.at('fileParameters', index);
    const { root, path } = locateFile(entry, chart, context, at.at('path'));
    at.warn('FilesCopied', "The file's text is copied into the values. Edit it there from now on.");
    all.push({
      path: pathAt(name, at.at('name')),
      value: await readInRepository(context.tree, root, at.evaluated(path), at),
    });
  }
  return all;
}

async function merged(files: readonly NamedFile[], context: SourceContext): Promise<Mapping> {
  const layers: Mapping[] = [];
  for (const file of files) layers.push(await readValuesFile(file, context));
  return mergeMappings(layers);
}

/** Returns `values` with the parameters set. One that sets an item of a list changes the list of the values files. */
async function withParameters(values: Mapping, parameters: readonly Parameter[], ofFiles: () => Promise<Mapping>) {
  let result = values;
  for (const { path, value } of parameters) {
    const listPath = path.slice(
      0,
      Math.max(
        0,
        path.findIndex((part) => typeof part === 'number'),
      ),
    );
    const listIn = (mapping: Mapping): unknown =>
      listPath.reduce<unknown>((parent, key) => entryIn(parent, `${key}`), mapping);
    const inherits = listPath.length > 0 && listIn(result) === undefined;
    const start = inherits ? withValueAt(result, listPath, listIn(mergeMappings([await ofFiles(), result]))) : result;
    result = withValueAt(start, path, value) as Mapping;
  }
  return result;
}

/** Returns all the values that Argo CD passes to helm. They may have markers. */
export async function allValuesOf(
  chart: SourceFolder | undefined,
  context: SourceContext,
  field: Field,
): Promise<Mapping> {
  const files = await merged(await valuesFilesOf(chart, context, field.at('valueFiles')), context);
  const values = mergeMappings([files, inlineValues(context.source.helm ?? {}, field)]);
  return withParameters(values, await parametersOf(chart, context, field), async () => ({}));
}

/** Converts the values of a Helm source. The files are referred to as far as that gives the same values. */
export async function valuesOf(
  chart: SourceFolder | undefined,
  context: SourceContext,
  field: Field,
): Promise<Pick<AuthoredChart, 'valuesFiles' | 'values'>> {
  const files = await valuesFilesOf(chart, context, field.at('valueFiles'));
  const valuesFiles: NonNullable<AuthoredChart['valuesFiles']> = [];
  for (const file of files) {
    const usage = await usageOf(file, context);
    if (usage === 'copy') {
      file.field.warn(
        'FilesCopied',
        'This file and the later ones are copied into the values, since it has a literal ${{ or a key twice.',
      );
      break;
    }
    // A cluster that lacks the label has no such file, which is no error if the file is optional.
    const lenient = replaceMarkers(file.path, (lookup) => markerOf(lookup.key ? { fallback: '', ...lookup } : lookup));
    const path = toPlaceholders(usage === 'optional' ? lenient : file.path, context.clusters, file.field);
    valuesFiles.push(usage === 'optional' ? { path, optional: true } : path);
  }
  const own = mergeMappings([
    await merged(files.slice(valuesFiles.length), context),
    inlineValues(context.source.helm ?? {}, field),
  ]);
  const values = await withParameters(own, await parametersOf(chart, context, field), () => merged(files, context));
  return {
    valuesFiles: unlessEmpty(valuesFiles),
    values: unlessEmpty(toPlaceholders(values, context.clusters, field)),
  };
}
