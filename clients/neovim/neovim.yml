---
base: lua51
globals:
  vim:
    any: true
  # The message is optional.
  assert:
    args:
      - type: any
      - type: any
        required: false
