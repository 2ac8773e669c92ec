import { selector } from '../../../model/expressions/selector.ts';

/** Selects the nodes of a TaintPolicy, both in its spec and in the record that it leaves on a node. */
export const policyNodeSelector = selector.omit({ cel: true });
