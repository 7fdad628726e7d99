"""The look of jobs, traces and checks. Colours are JupyterLab's or translucent, so that any theme suits them."""

_CSS = """
.wb-job { line-height: 1.45; text-align: left }
.wb-job code, .wb-job pre, .wb-job .wb-data td, .wb-job .wb-record {
  font-family: var(--jp-code-font-family, monospace); font-size: 12px; white-space: pre-wrap; overflow-wrap: anywhere }
.wb-job.wb-job code { background: none; padding: 0 }
.wb-job.wb-job pre { margin: .4em 0; background: none }
.wb-job.wb-job table { border-collapse: collapse; margin: 0; table-layout: auto; font-size: 12px; color: inherit }
.wb-job.wb-job table tr, .wb-job.wb-job table tr:nth-child(n) { background: none }
.wb-job.wb-job td, .wb-job.wb-job th {
  padding: .15em .9em .15em 0; text-align: left; border-bottom: 1px solid #8883; vertical-align: middle }
.wb-job.wb-job th { font-weight: normal; opacity: .75 }
.wb-job.wb-job .wb-number { text-align: right; font-variant-numeric: tabular-nums }
.wb-job summary { cursor: pointer; opacity: .85 }
.wb-job .wb-note { opacity: .75; font-size: 12px; margin-top: .2em }
.wb-job .wb-heading { font-weight: 600; margin-bottom: .2em }
.wb-job .wb-panels { display: flex; flex-wrap: wrap; gap: .8em 2.5em; margin: .7em 0 }
.wb-job .wb-bar { height: .7em; min-width: 1px; background: var(--jp-brand-color1, #1976d2) }
.wb-job .wb-reduce { background: var(--jp-warn-color1, #f57c00) }
.wb-job .wb-flow { display: flex; gap: .6em; margin: .6em 0; overflow-x: auto }
.wb-job .wb-flow > div { flex: 1 1 auto; min-width: 9em; max-width: 28em }
.wb-job .wb-task { border: 1px solid #8886; border-radius: 4px; padding: .2em .4em .4em; margin-top: .4em }
.wb-job .wb-record { margin-top: 2px; padding: 0 .3em; border-radius: 2px }
.wb-job .wb-problem { border-left: 3px solid var(--jp-error-color1, #d32f2f); padding-left: .7em; margin: .6em 0 }
"""


def styled(body: str) -> str:
    return f'<div class="wb-job tex2jax_ignore mathjax_ignore"><style>{_CSS}</style>{body}</div>'
