import type { FieldLocation } from '../../report.ts';
import type { Options, Release, Repository, State } from '../schema.ts';

/** Its `caFile` is an absolute path. */
export interface DeclaredRepository extends Repository {
  readonly location: FieldLocation;
}

/** A release with its surroundings, which is all that its conversion needs. */
export interface DeclaredRelease {
  readonly release: Release;
  readonly state: State;
  /** The folder of the state file, to which its paths are relative. */
  readonly folder: string;
  readonly location: FieldLocation;
  readonly defaultsLocation: FieldLocation;
  /** Of two with the same name, the later counts. */
  readonly repositories: readonly DeclaredRepository[];
  /** What helmfile has rendered for each `.gotmpl` file of the release, by its absolute path. */
  readonly rendered: Map<string, string | Error>;
}

export const optionOf = <Name extends keyof Options>({ release, state }: DeclaredRelease, name: Name): Options[Name] =>
  (release as Options)[name] ?? state.helmDefaults?.[name];

export const locationOfOption = ({ release, location, defaultsLocation }: DeclaredRelease, name: keyof Options) =>
  (release[name] === undefined ? defaultsLocation : location).at(name);
