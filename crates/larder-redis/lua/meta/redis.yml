# What Redis gives a script, for the linter.
base: lua51
globals:
  KEYS:
    any: true
  ARGV:
    any: true
  redis:
    any: true
  error:
    args:
      - type: any
      - type: number
        required: false
