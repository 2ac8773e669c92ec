/** Codes that mean the same, what they mean, and then what ends a reason or how severe a finding is. */
type Row = readonly [codes: readonly string[], meaning: string, more?: string];

/** A table of the reference. Texts are Markdown, with links as from docs/. */
export interface Section {
  readonly title: string;
  readonly note?: string;
  readonly rows: readonly Row[];
}

/**
 * A folder declares its codes in `reason-codes.ts` and `finding-codes.ts`, which add themselves to these two. Only the
 * compiler and the writer of the reference read those files, so they cost a command nothing.
 */
// biome-ignore lint/suspicious/noEmptyInterface: the folders fill it
export interface ReasonCatalogue {}
// biome-ignore lint/suspicious/noEmptyInterface: the folders fill it
export interface FindingCatalogue {}

type CodeIn<Sections extends readonly Section[]> = Sections[number]['rows'][number][0][number];

/** A reason may be reported as a finding, and a blocking finding as a reason. */
export type Code = CodeIn<ReasonCatalogue[keyof ReasonCatalogue] | FindingCatalogue[keyof FindingCatalogue]>;
