import type { Selector } from '../../model/expressions/selector.ts';
import type { ConvertedAddon } from '../converted.ts';

export type AddonFields = ConvertedAddon['spec'];

/** An addon as one environment has it. */
export interface Variant extends ConvertedAddon {
  /** The clusters that get this variant, before `-l` narrows them. */
  readonly selector: Selector;
}

/** A part of a variant, such as its chart, with the clusters that get it. */
export interface Selected<Part> {
  readonly selector: Selector;
  readonly part: Part;
}
