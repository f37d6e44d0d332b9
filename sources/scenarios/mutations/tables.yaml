schema: oms-scenario/v1
about: An output table, its download, and the page that offers it.
project: {format: parquet}
given:
  - {write: data/derived/uses.csv, text: "use;parcels\nfarm;6\nforest;6\n"}
  - write: data/derived/uses.json
    text: '[{"use": "farm", "parcels": 6}, {"use": "forest", "parcels": 6}]'
  - {write: dashboard.html, text: <a href="data/derived/uses.json">Download</a>}
  - edit:
      processing.steps.5: {id: tally, operation: tabulate, input: near_ones, output: tallied}
      outputs.uses:
        path: data/derived/uses.csv
        format: CSV
        kind: table
        generated_by: tally
        table: {key: use, columns: [{name: use, type: string}, {name: parcels, type: integer}]}
        downloads: [json]
      presentation.tables: [{output: uses, downloads: [json]}]
  - rehash
mutations:
  - id: column-given-twice
    steps: [{write: data/derived/uses.csv, text: "use;parcels;use\nfarm;6;a\nforest;6;b\n"}, rehash]
    expect: {check: tables.readable, code: table_duplicate_columns}
    also: [tables.columns_declared, tables.key_unique, tables.downloads_consistent]
  - id: header-alone
    steps: [{write: data/derived/uses.csv, text: "use;parcels\n"}, rehash]
    expect: {check: tables.not_empty, code: table_empty}
    also: [tables.key_unique, tables.downloads_consistent]
  - id: words-for-numbers
    steps: [{tamper: outputs.uses, defect: overwrite, column: parcels, by: six}, rehash]
    expect: {check: tables.columns_declared, code: table_type_mismatch}
    also: [tables.downloads_consistent]
  - id: row-given-twice
    steps: [{tamper: outputs.uses, defect: duplicate}, rehash]
    expect: {check: tables.key_unique, code: table_key_duplicate}
    also: [tables.downloads_consistent]
  - id: stale-download
    steps: [{tamper: outputs.uses, defect: scale, column: parcels}, rehash]
    expect: {check: tables.downloads_consistent, code: download_mismatch}
  - id: view-of-no-table
    steps: [{edit: {presentation.tables.0: {output: result}}}]
    expect: {check: presentation.tables_reference_table_outputs, code: table_view_drift}
  - id: download-on-another-site
    steps: [{replace: data/derived, with: "https://files.example", file: dashboard.html}]
    expect: {check: presentation.table_downloads_linked, code: table_download_unlinked}
  - id: undeclared-workbook-cut-short
    given:
      - {write: data/derived/areas.csv, text: "use,parcels,area\nfarm,6,10\nforest,6,20\n"}
      - edit: {outputs.areas: {path: data/derived/areas.csv, format: CSV, generated_by: tally}}
      - rehash
    steps:
      - {write: data/derived/areas.xlsx, text: "PK\x03\x04\x14\0"}
      - edit: {outputs.areas.path: data/derived/areas.xlsx, outputs.areas.format: XLSX}
      - {delete: data/derived/areas.csv}
      - rehash
    expect: {check: tables.other_rows_readable, code: dataset_unreadable}
    also: [differential.output_covered]
