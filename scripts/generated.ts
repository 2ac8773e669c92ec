import { changeKinds } from '../src/changes/index.ts';
import { chartFiles, generatedFolder } from './chart-files.ts';
import { codePages } from './code-pages.ts';
import { editorSchemas, schemaFolder } from './editor-schemas.ts';
import { referenceFolder, referencePages } from './reference.ts';

/** Maps each generated folder to a function that returns all of its files. */
export const generated: Record<string, () => Map<string, string>> = {
  [generatedFolder]: () => chartFiles(changeKinds),
  [schemaFolder]: () => editorSchemas(changeKinds),
  [referenceFolder]: () => referencePages(changeKinds),
};

/** Returns the generated pages that share a folder with written ones. */
export const generatedPages: () => Map<string, string> = codePages;
