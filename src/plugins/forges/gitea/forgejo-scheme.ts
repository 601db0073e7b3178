import { giteaLike } from "./scheme.ts";

export const forgejo = giteaLike("Forgejo");
