# The script is committed, so that building the command needs no Node: scripts/generate report writes it.
html_page = custom_target(
  input: files('report/report.html', 'drawing/drawing.css', 'report/generated/report.js'),
  output: 'page.inc',
  command: [python, '-B', files('../codegen/page.py'), '@OUTPUT@', '@INPUT@'],
)
