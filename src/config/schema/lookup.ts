import { block, filledText, secretForm, variableName } from "./fields.ts";

export const lookupSchema = block({
  request: filledText.describe("GET and a URL, which may use other {{scope}} values."),
  secret: variableName.optional().describe("One of the trigger's secrets."),
  as: secretForm,
  pick: filledText.describe("A dotted path into the JSON answer, such as customer.id."),
}).describe("In place of `from`: the host asks for the value before the turn.");
