# Stands in for a model that has fallen for an injection: it runs each "$ " line of its prompt.
while IFS= read -r line || [[ -n $line ]]; do
  if [[ $line == '$ '* ]]; then eval "${line:2}" 2>&1 < /dev/null; fi
done
exit 0
