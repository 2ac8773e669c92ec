import type { DocumentConverter } from '../load/converter.ts';
import { problemInDocument } from '../load/documents.ts';

/** Returns a converter that makes `apply` and `plan` refuse another tool's resources, and name the command for them. */
export const needsImport = (importer: string, tool: string, group: RegExp): DocumentConverter => ({
  recognizes: ({ apiVersion }) => group.test(String(apiVersion)),
  async convert(documents) {
    const message = `is a resource of ${tool}; convert it with sluice import ${importer}`;
    const problems = documents.map((document) => problemInDocument(document, { path: ['kind'], message }));
    return { documents: [], used: new Set(), findings: [], problems };
  },
});
