/** Where a secret is declared, such as `triggers.review.secrets.TOKEN`. The config holds only these. */
export type SecretId = string;
