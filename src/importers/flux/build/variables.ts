// The `postBuild` step of a Kustomization.
import { isSopsText } from '../../../model/secrets/sops.ts';
import type { FieldLocation } from '../../report.ts';
import { type BuiltObject, dataOf, type Reference, titleOf } from '../objects.ts';
import type { PostBuild } from '../schema/kustomization.ts';
import { BadSubstitution, type Expansion, envsubst, evaluate, givesDefault } from './envsubst.ts';
import { hasMarkers, type Markers } from './markers.ts';

/** An entry of `substituteFrom`, with its object if the files have that. */
export interface VariableSource {
  readonly reference: Reference;
  readonly object?: BuiltObject;
}

interface VariableContext {
  readonly markers: Markers;
  /** The variables that become placeholders even if the files have their values. */
  readonly clusterVars: readonly string[];
}

export class Variables {
  /** Flux substitutes nothing, not even a default, unless there is some variable. */
  readonly areSubstituted: boolean;
  readonly #values = new Map<string, string>();
  readonly #missing: Reference[] = [];
  /** For a variable that the files have, a later source that is not in the files and may set it too. */
  readonly #rivals = new Map<string, Reference>();
  readonly #context: VariableContext;

  constructor(postBuild: PostBuild, sources: readonly VariableSource[], context: VariableContext) {
    this.#context = context;
    for (const source of sources) this.#read(source);
    for (const [name, value] of Object.entries(postBuild.substitute ?? {})) this.#set(name, value);
    this.areSubstituted = this.#values.size + this.#missing.length > 0 || postBuild.substituteStrategy === 'Always';
  }

  #set(name: string, value: string): void {
    this.#values.set(name, value.replaceAll('\n', ''));
    this.#rivals.delete(name);
  }

  #read({ reference, object }: VariableSource): void {
    if (!object) {
      this.#missing.push(reference);
      for (const name of this.#values.keys()) this.#rivals.set(name, reference);
      return;
    }
    const secret = reference.kind === 'Secret' ? reference : undefined;
    for (const [name, value] of dataOf(object)) {
      const isSecret = value !== '' && (secret !== undefined || isSopsText(value));
      this.#set(name, isSecret ? this.#context.markers.mark({ name, isSecret, secret }) : value);
    }
  }

  /** Returns YAML with its variables replaced. Throws BadSubstitution. */
  substitute(yaml: string, location: FieldLocation): string {
    return this.#context.markers.noteQuotes(envsubst(yaml, (expansion) => this.#expand(expansion, location)));
  }

  #expand(expansion: Expansion, location: FieldLocation): string {
    const { name, operator, args } = expansion;
    const value = this.#valueOf(expansion, location);
    if (operator !== '' && !givesDefault(expansion) && hasMarkers([value, args]))
      throw new BadSubstitution(
        `edits the text of the variable ${name}, which is secret or not in the files; use a variable that has the result, or give the ConfigMap that has it with another -f`,
      );
    return evaluate(expansion, value);
  }

  #valueOf(expansion: Expansion, location: FieldLocation): string {
    const { name, args } = expansion;
    const { markers, clusterVars } = this.#context;
    const fallback = givesDefault(expansion) ? args[0] : undefined;
    if (clusterVars.includes(name)) return markers.mark({ name, fallback, isSecret: false });
    const [value, rival] = [this.#values.get(name), this.#rivals.get(name)];
    if (rival)
      location.warn(
        'FluxVariableUncertain',
        `A variable has its value from the files, but ${titleOf(rival)} is not in them and may override it.`,
      );
    if (value !== undefined) return value;
    const [only, ...others] = this.#missing;
    // Flux takes no variable of another name, such as the `1` of a shell script.
    if (only && /^[A-Za-z_]\w*$/.test(name)) {
      const isSecret = this.#missing.some(({ kind }) => kind === 'Secret');
      const secret = isSecret && others.length === 0 && fallback === undefined ? only : undefined;
      return markers.mark({ name, fallback, isSecret, secret });
    }
    if (fallback === undefined)
      location.warn(
        'FluxVariableUncertain',
        `${name} is not set, and becomes empty as it does up to Flux 2.8. Later versions refuse it by default.`,
      );
    return '';
  }
}
