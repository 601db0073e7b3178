/** All that one folder under plugins/ can bring. Each layer is handed only the facet that it uses. */
export interface Plugin {
  name: string;
}
