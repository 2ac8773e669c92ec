import { z } from 'zod';
import type { Selector } from '../../../model/expressions/selector.ts';
import { canonicalJson } from '../../../model/values/digest.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { isMapping, type Mapping, mergeMappings } from '../../../model/values/merge.ts';
import { conditionsOf, meets, nameKey, narrowed, not, oneOf } from '../clusters/conditions.ts';
import { hasMarkers, markerOf } from '../clusters/lookup.ts';
import { secretTypeLabel } from '../clusters/secrets.ts';
import type { Field } from '../field.ts';
import { type Generator, generator as generatorSchema } from '../schema.ts';
import type { Surroundings } from '../surroundings.ts';
import { flatParameter, type Parameters, Renderer, type TemplateSyntax } from '../templates/render.ts';
import { entryIn } from '../templates/values.ts';
import { yamlAt } from '../yaml.ts';
import { eachPart, finderByKeys, type Generated, isAllowed } from './generated.ts';
import { flatten, gitParameters } from './git.ts';

const unsupported = ['scmProvider', 'pullRequest', 'clusterDecisionResource', 'plugin'] as const;

/** Runs the generators of one ApplicationSet. */
export class Generators {
  readonly #syntax: TemplateSyntax;
  readonly #surroundings: Surroundings;

  constructor(syntax: TemplateSyntax, surroundings: Surroundings) {
    this.#syntax = syntax;
    this.#surroundings = surroundings;
  }

  async run(given: unknown, field: Field): Promise<Generated[]> {
    const generator = field.read(generatorSchema, given);
    for (const kind of unsupported.filter((each) => each in generator))
      field
        .at(kind)
        .refuse('is not supported; import what it has generated (kubectl get applications -n argocd -o yaml)');
    const { selector, ...kinds } = generator;
    if (Object.keys(kinds).length !== 1) field.refuse('needs exactly one of clusters, list, git, matrix and merge');
    const generated = await this.#ofKind(generator, field);
    if (!selector) return generated;
    return eachPart(generated, field.at('selector'), (each, part) =>
      this.#selects(selector, each.parameters, part) ? [each] : [],
    );
  }

  async #ofKind({ clusters, list, git, matrix, merge }: Generator, field: Field): Promise<Generated[]> {
    if (clusters) return this.#clusters(clusters, field.at('clusters'));
    if (matrix) return this.#matrix(matrix.generators, field.at('matrix', 'generators'));
    if (merge) return this.#merge(merge, field.at('merge'));
    const sets = git
      ? (await gitParameters(git, this.#syntax, this.#surroundings, field.at('git'))).map((each) =>
          this.#withValues(each, git.values, field.at('git')),
        )
      : this.#list(list ?? {}, field.at('list'));
    return sets.map((parameters, index) => ({
      parameters,
      group: field.group,
      isPerCluster: false,
      origin: `${index}`,
    }));
  }

  #withValues(parameters: Parameters, templates: Record<string, string> | undefined, field: Field): Parameters {
    if (!templates) return parameters;
    const values = new Renderer(this.#syntax, parameters).render(templates, field.at('values'));
    return { ...parameters, ...(this.#syntax.goTemplate ? { values } : Object.fromEntries(flatten(values, 'values'))) };
  }

  async #clusters(
    { selector = {}, values, flatList }: NonNullable<Generator['clusters']>,
    field: Field,
  ): Promise<Generated[]> {
    if (flatList) field.at('flatList').refuse('is not supported; write the list of clusters into the values');
    const { local, hasLocalSecret } = this.#surroundings.clusters;
    const given = conditionsOf(field.at('selector').evaluated(selector));
    if ([...given.keys()].some(hasMarkers)) field.at('selector').refuse('has a key that depends on the cluster');
    const labels = new Map([...given].filter(([key]) => key !== secretTypeLabel));
    // Any selector at all leaves out Argo CD's own cluster, unless that has a Secret.
    const skipsLocal = given.size > 0 && !hasLocalSecret && meets(local, labels);
    const group = field.group.where(skipsLocal ? narrowed(labels, nameKey, not(oneOf([local.sluiceName]))) : labels);
    if (!group) return [];
    if (given.size === 0 && !hasLocalSecret)
      field.note(
        'ClusterNotInFiles',
        "Without a selector, this also covers Argo CD's own cluster, which has no Secret. Register that too.",
      );
    const fields = (['name', 'nameNormalized', 'server', 'project'] as const).map((each) => [
      each,
      markerOf({ field: each }),
    ]);
    const metadata = { labels: markerOf({ field: 'labels' }), annotations: markerOf({ field: 'annotations' }) };
    const own = Object.fromEntries([
      ...fields,
      ...(this.#syntax.goTemplate ? [['metadata', metadata]] : flatten(metadata, 'metadata')),
    ]);
    return field.for(group).forEachPart((part) => ({
      parameters: this.#withValues(own, values, part),
      group: part.group,
      isPerCluster: true,
      origin: '',
    }));
  }

  #list({ elements = [], elementsYaml }: NonNullable<Generator['list']>, field: Field): Parameters[] {
    const at = field.at('elementsYaml');
    const [parsed = []] = yamlAt(at, elementsYaml ?? '');
    const more = at.read(z.array(z.record(z.string(), z.unknown())), parsed);
    if (this.#syntax.goTemplate) return [...elements, ...more];
    const strings = z.object({ values: z.record(z.string(), z.string()).optional() }).catchall(z.string());
    const flat = elements.map((each, index) =>
      Object.fromEntries(flatten(field.at('elements', index).read(strings, each))),
    );
    return [...flat, ...more];
  }

  async #matrix([first, second]: readonly unknown[], field: Field): Promise<Generated[]> {
    return eachPart(await this.run(first, field.at(0)), field.at(1), async (a, part) => {
      const inner = await this.run(this.#interpolated(second, a.parameters, part), part);
      return inner.map((b) => {
        if (a.isPerCluster && b.isPerCluster) part.refuse('pairs each cluster with others, which no Addon can');
        const isPerCluster = a.isPerCluster || b.isPerCluster;
        return {
          group: b.group,
          parameters: this.#combined(a.parameters, b.parameters, part),
          isPerCluster,
          origin: `${a.origin}/${b.origin}`,
        };
      });
    });
  }

  /** The second generator of a matrix may read the first one's parameters. Its `values` may also read its own. */
  #interpolated(generator: unknown, parameters: Parameters, field: Field): unknown {
    const renderer = new Renderer(this.#syntax, parameters);
    const kind = ['clusters', 'git'].find((each) => isMapping(Object(generator)[each]?.values));
    if (!kind) return renderer.render(generator, field);
    const { values, ...settings } = Object(generator)[kind];
    const filled = Object.entries(values).map(([key, text]) => [
      key,
      typeof text === 'string' ? renderer.textIfComplete(text, field.at(kind, 'values', key)) : text,
    ]);
    const rendered = Object(renderer.render({ ...Object(generator), [kind]: settings }, field));
    return { ...rendered, [kind]: { ...rendered[kind], values: Object.fromEntries(filled) } };
  }

  #combined(a: Parameters, b: Parameters, field: Field): Parameters {
    if (this.#syntax.goTemplate) return mergeMappings([b, a]);
    const clash = Object.keys(a).find((key) => Object.hasOwn(b, key) && !field.equals(String(a[key]), String(b[key])));
    return clash ? field.fail(`gives ${clash} another value than the first generator does`) : { ...a, ...b };
  }

  async #merge({ generators, mergeKeys }: NonNullable<Generator['merge']>, field: Field): Promise<Generated[]> {
    const keysOf = ({ parameters }: Generated): unknown[] =>
      mergeKeys.map(
        (key) => (this.#syntax.goTemplate ? entryIn(parameters, key) : flatParameter(parameters, key)) ?? null,
      );
    const run = async (index: number): Promise<Generated[]> => {
      const generated = await this.run(generators[index], field.at('generators', index));
      const listed = generated.filter(({ isPerCluster }) => !isPerCluster);
      if (groupBy(listed, (each) => canonicalJson(keysOf(each))).size < listed.length)
        field.at('generators', index).fail('gives the same mergeKeys twice');
      return generated;
    };
    let merged = await run(0);
    for (let index = 1; index < generators.length; index++) {
      const overrides = await run(index);
      const findOverride = finderByKeys(overrides, keysOf);
      merged = await eachPart(merged, field.at('generators', index), (base, part) => {
        const override = findOverride(keysOf(base), part);
        if (!override) return [base];
        const layers = [base.parameters, override.parameters];
        const parameters: Mapping = this.#syntax.goTemplate ? mergeMappings(layers) : Object.assign({}, ...layers);
        return [{ ...base, parameters, isPerCluster: base.isPerCluster || override.isPerCluster }];
      });
      if (merged.length > field.maxParts + overrides.length)
        field.refuse(`tells apart more than ${field.maxParts} kinds of cluster; write the Addon's overrides yourself`);
    }
    return merged;
  }

  /** Applies a generator's `selector`, which selects by parameters and not by labels. */
  #selects(selector: Selector, parameters: Parameters, field: Field): boolean {
    const flat = Object.fromEntries(flatten(parameters));
    return [...conditionsOf(selector)].every(([key, allowed]) => isAllowed(flatParameter(flat, key), allowed, field));
  }
}
