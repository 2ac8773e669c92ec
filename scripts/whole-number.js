import { InvalidArgumentError } from 'commander';

/** Returns a parser for commander that accepts a whole number of at least `least`. */
export const wholeNumber = (least) => (text) => {
  if (!/^\d{1,9}$/.test(text) || Number(text) < least)
    throw new InvalidArgumentError(`It must be a whole number of at least ${least}, with at most nine digits.`);
  return Number(text);
};
