/**
 * Whether any argument could be one of these options, however it is spelled: `--output` also as
 * `--out=x`, and `-o` also in `-rox`. A word like `-delete` is matched whole. `--` ends nothing,
 * since it may itself be an option's value.
 */
export function usesOption(options: readonly string[], args: readonly string[]): boolean {
  return options.some((option) =>
    args.some((arg) => {
      if (option.startsWith("--")) {
        const [name = ""] = arg.split("=", 1);
        return name.length > 2 && option.startsWith(name);
      }
      return option.length === 2 ? /^-[^-]/.test(arg) && arg.includes(option.slice(1)) : arg === option;
    }),
  );
}
