import { changeKinds } from '../src/changes/index.ts';
import { chartFiles, generatedFolder } from './chart-files.ts';
import { codePages } from './code-pages.ts';
import { editorSchemas, schemaFolder } from './editor-schemas.ts';
import { referenceFolder, referencePages } from './reference.ts';

/** Each folder that follows from the source, with what gives all of its files. */
export const generated: Record<string, () => Map<string, string>> = {
  [generatedFolder]: () => chartFiles(changeKinds),
  [schemaFolder]: () => editorSchemas(changeKinds),
  [referenceFolder]: () => referencePages(changeKinds),
};

/** The pages that follow from the source, and stand among those written by hand. */
export const generatedPages: () => Map<string, string> = codePages;
