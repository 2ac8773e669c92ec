import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import { YamlError } from '../../../yaml/index.ts';
import { TemplateError } from '../../go-template.ts';
import type { Field } from '../field.ts';
import { GoTemplate, MissingKey } from './go-template.ts';
import { entryIn } from './values.ts';

/** What a generator gives a template. Without `goTemplate`, it is flat, with keys such as `values.version`. */
export type Parameters = Mapping;

export interface TemplateSyntax {
  readonly goTemplate?: boolean;
  readonly goTemplateOptions?: readonly string[];
}

/** Returns a parameter of the older syntax. */
export function flatParameter(parameters: Parameters, name: string): string | undefined {
  const [, mapping, key] = /^(metadata\.(?:labels|annotations))(?:\.(.+))?$/s.exec(name) ?? [];
  const ofCluster = mapping && key ? entryIn(parameters[mapping], key) : undefined;
  const value = mapping && !key ? undefined : (entryIn(parameters, name) ?? ofCluster);
  return typeof value === 'string' ? value : undefined;
}

/** Fills in templates, in the syntax that an ApplicationSet has chosen. */
export class Renderer {
  readonly #syntax: TemplateSyntax;
  readonly #parameters: Parameters;

  constructor(syntax: TemplateSyntax, parameters: Parameters) {
    this.#syntax = syntax;
    this.#parameters = parameters;
  }

  /** Renders every string and key in a value. As in Argo CD, a null in a mapping is dropped. */
  render(value: unknown, field: Field): unknown {
    if (typeof value === 'string') return this.text(value, field);
    if (Array.isArray(value)) return value.map((item, index) => this.render(item, field.at(index)));
    if (!isMapping(value)) return value;
    const entries = Object.entries(value).filter(([, item]) => item !== null);
    return Object.fromEntries(entries.map(([key, item]) => [this.text(key, field), this.render(item, field.at(key))]));
  }

  text(template: string, field: Field): string {
    return this.#text(template, field, this.#syntax.goTemplateOptions ?? [], (error) => field.fail(error.message));
  }

  /** Leaves a template as it is if it reads a missing parameter, since another generator may give that one. */
  textIfComplete(template: string, field: Field): string {
    return this.#text(template, field, ['missingkey=error'], () => template);
  }

  #text(template: string, field: Field, options: readonly string[], onMissing: (error: MissingKey) => string): string {
    if (!template.includes('{{')) return template;
    if (!this.#syntax.goTemplate)
      return template.replaceAll(/\{\{(.*?)(\}\}|$)/gs, (tag, name: string, end: string) =>
        end ? (flatParameter(this.#parameters, name.trim()) ?? tag) : tag,
      );
    try {
      return new GoTemplate(field, options).render(template, this.#parameters);
    } catch (error) {
      if (error instanceof MissingKey) return onMissing(error);
      if (error instanceof YamlError) return field.refuse(`passes invalid YAML to a function: ${error.reason}`);
      if (error instanceof TemplateError) return field.refuse(error.message);
      throw error;
    }
  }
}
