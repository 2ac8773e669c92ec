import { type DocumentOptions, type ParseOptions, parse, type SchemaOptions, stringify, type Tags } from 'yaml';

const withoutTimes = (tags: Tags): Tags =>
  tags.filter((tag) => typeof tag === 'string' || !(tag.tag.endsWith(':timestamp') || tag.format === 'TIME'));

/** The dialect of kubectl and Helm: YAML 1.1 (`on`, `0755`, `<<`), in which dates and `22:00` stay strings. */
export const kubernetesYaml: DocumentOptions & SchemaOptions & ParseOptions = {
  version: '1.1',
  customTags: withoutTimes,
  // The library's own messages quote the text around a mistake, which may be a secret.
  prettyErrors: false,
  logLevel: 'error',
};

export const parseYaml = (text: string): unknown => parse(text, kubernetesYaml);

/** Quotes every string that any YAML 1.1 reader could take for something else. */
export const toYaml = (value: unknown): string =>
  stringify(value, { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 });
