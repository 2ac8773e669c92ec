import { type Command, Option } from 'commander';
import { type Define, group, reasonOption } from '../../define.ts';

const tokens = () => import('./token.ts');

export function defineTokens(define: Define, program: Command): void {
  const under = group(program, 'token', {
    does: 'Create, list and revoke tokens for the API',
    example: 'token list',
  });
  define('create <name>', {
    does: 'Print a new token, of which only the hash is kept',
    example: 'token create pull-requests --role viewer > token',
    load: async () => (await tokens()).create,
    under,
  })
    .addOption(
      new Option('--role <role>', 'what it may do').choices(['viewer', 'member', 'operator']).makeOptionMandatory(),
    )
    .option('--fleet <name>', 'the fleet of a member')
    .option('--lifetime <duration>', 'how long it is valid (default: until it is revoked)');
  define('list', {
    does: 'Show the tokens and their roles',
    example: 'token list',
    load: async () => (await tokens()).list,
    under,
  });
  define('revoke <name>', {
    does: 'End a token at once',
    example: 'token revoke pull-requests',
    load: async () => (await tokens()).revoke,
    under,
  }).addOption(reasonOption());
}
