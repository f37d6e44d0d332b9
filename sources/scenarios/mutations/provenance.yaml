schema: oms-scenario/v1
about: Where the data came from, and whether it is still that data.
project: {format: shp, crs: "EPSG:26915", key: PIN, label: LANDUSE}
mutations:
  - id: no-provider
    steps: [{edit: {sources.roads.provider: n/a}}]
    expect: {check: provenance.every_source_has_provider_and_access, code: provider_access_missing}
    also: [provenance.source_described]
  - id: version-is-latest
    steps: [{edit: {sources.roads.version.identifier: " Latest "}}]
    expect: {check: provenance.every_source_pinned, code: source_unpinned}
    also: [provenance.source_pinned]
  - id: source-changed-under-its-pin
    steps: [{tamper: sources.roads, defect: shift, by: 0.001}, rehash]
    expect: {check: provenance.source_pinned, code: not_reproducible}
    also: [provenance.every_source_pinned, provenance.pin_covers_source]
  - id: attributes-changed-under-the-pin
    steps: [{tamper: sources.parcels, defect: overwrite, column: LANDUSE, by: marsh}, rehash]
    expect: {check: provenance.pin_covers_source, code: sidecar_changed}
    also: [differential.carried_values, provenance.source_pinned, provenance.every_source_pinned]
  - id: encoding-not-declared
    given:
      - {write: data/source/towns.csv, from: towns-windows-1257.csv}
      - edit:
          sources.towns:
            provider: synthetic
            dataset: two towns
            source_url: https://data.example/towns
            rationale: Its names are not Western European.
            selection: {filter: the whole file}
            license: {name: CC0-1.0, url: "https://spdx.org/licenses/CC0-1.0.html"}
            access: {method: download, retrieved_at: "2026-01-05T00:00:00Z"}
            version: {identifier: "1"}
            schema: {columns: [town]}
            encoding: windows-1257
            pin:
              class: local_snapshot
              path: data/source/towns.csv
              sha256: ${sha256:data/source/towns.csv}
              captured_at: "2026-01-05T00:00:00Z"
      - rerun
    steps: [{remove: [sources.towns.encoding]}]
    expect: {check: provenance.text_encoding_known, code: encoding_assumed}
  - id: password-in-the-manifest
    steps: [{edit: {sources.roads.access.password: made-up-1}}]
    expect: {check: provenance.no_inline_credentials, code: inline_credentials}
  - id: password-in-the-code
    steps: [{replace: "# after writing", with: 'password = "made-up-1"'}, rehash]
    expect: {check: provenance.no_secrets_in_files, code: inline_credentials}
  - id: licence-unknown
    steps: [{edit: {sources.roads.license.name: Unknown}}]
    expect: {check: provenance.license_present_where_required, code: license_unresolved}
  - id: no-reason-for-a-source
    steps: [{edit: {sources.roads.rationale: ...}}]
    expect: {check: provenance.rationale_present, code: rationale_missing}
    also: [provenance.source_described]
  - id: no-address
    steps: [{edit: {sources.roads.source_url: "https://..."}}]
    expect: {check: provenance.source_described, code: source_undescribed}
  - id: truncated-download
    steps: [{edit: {sources.roads.selection.completeness.matched: 1650}}]
    expect: {check: provenance.bounded_api_completeness, code: completeness_mismatch}
  - id: row-count-overstated
    steps: [{edit: {sources.parcels.access.file: {row_count: 31}}}]
    expect: {check: provenance.source_claims_hold, code: source_claim_false}
  - id: source-replaced-after-the-run
    steps: [{tamper: sources.roads, defect: shift, by: 0.001}, repin]
    expect: {check: provenance.output_up_to_date, code: output_out_of_date}
    also: [validation.run_record_matches]
  - id: backup-about-to-expire
    given:
      - edit:
          sources.roads.pin:
            class: backend_snapshot
            identifier: backup-17
            captured_at: 2026-01-05
            retention_until: ${days:400}
            verification: {status: accessible}
    steps: [{edit: {sources.roads.pin.retention_until: "${days:5}"}}]
    expect: {check: provenance.pin_lasts, code: pin_expiring}
