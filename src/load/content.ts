import { z } from 'zod';
import { messageOf } from '../model/reporting/errors.ts';
import { type ContentPart, contentType } from '../model/resources/content.ts';
import { apiVersion } from '../model/resources/resource.ts';
import { check, type Mistake } from '../model/validation/schema-errors.ts';
import { joinContent } from '../system/files/content-parts.ts';

const contentDocument = z.object({ apiVersion: z.literal(apiVersion), spec: contentType.spec });

/** Collects the Content documents that `render` prints, in any order. `Source` says where a document was written. */
export class ContentParts<Source> {
  readonly #byDigest = new Map<string, { source: Source; parts: ContentPart[] }>();

  add(source: Source, given: unknown): Mistake[] {
    const { value, mistakes } = check(contentDocument, given);
    if (!value) return mistakes;
    const group = this.#byDigest.get(value.spec.digest) ?? { source, parts: [] };
    group.parts.push(value.spec);
    this.#byDigest.set(value.spec.digest, group);
    return [];
  }

  /** Adds each complete content to `content`, by digest, and returns a problem for each of the others. */
  async joinInto(content: Map<string, Buffer>): Promise<{ source: Source; message: string }[]> {
    const problems: { source: Source; message: string }[] = [];
    for (const [digest, { source, parts }] of this.#byDigest) {
      try {
        const bytes = await joinContent(digest, parts);
        if (!bytes) throw new Error(`only ${parts.length} of the ${parts[0]?.parts} parts of ${digest} are here`);
        content.set(digest, bytes);
      } catch (error) {
        problems.push({ source, message: `${messageOf(error)}; print it again with sluice render` });
      }
    }
    return problems;
  }
}
