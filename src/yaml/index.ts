// This module reads YAML as helm and kubectl do. test/integration/yaml/differential.test.ts compares it with both.
import { YamlError } from './errors.ts';
import { type ReadOptions, readYaml, type YamlDocument } from './read.ts';

export { YamlError } from './errors.ts';
export { type ReadOptions, readYaml, type WrittenNumber, type YamlDocument } from './read.ts';
export { integerIn, resolveScalar } from './scalars.ts';
export { toYaml } from './write.ts';

/** Yields the documents of a text that are not empty. Throws a YamlError at the first mistake. */
export function* yamlDocuments(text: string, options?: ReadOptions): Generator<YamlDocument> {
  for (const document of readYaml(text, options)) {
    if (document instanceof YamlError) throw document;
    yield document;
  }
}

/** Returns the values of a text's documents, without the empty ones. Throws a YamlError. */
export const parseAllYaml = (text: string, options?: ReadOptions): unknown[] =>
  Array.from(yamlDocuments(text, options), ({ value }) => value);

/** Returns the value of a text's only document, or null if it has none. Throws a YamlError. */
export function parseYaml(text: string, options?: ReadOptions): unknown {
  const [first, second] = yamlDocuments(text, options);
  if (second) throw new YamlError(second.lineOf([]), 'a second document starts here, and only one is expected');
  return first ? first.value : null;
}
