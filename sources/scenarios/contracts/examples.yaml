schema: oms-scenario/v1
about: The worked examples pass as they are, and when they are written another correct way.
contracts:
  - id: soho
    project: ../../projects/soho-cholera
  - id: georgia
    project: ../../projects/georgia-population-grid
  - id: mesa
    project: ../../projects/mesa-schools
  - id: jacksboro
    project: ../../projects/jacksboro-slopes
  - id: helsinki
    project: ../../projects/helsinki-taxis
  - id: georgia-in-another-order
    project: ../../projects/georgia-population-grid
    given:
      - remove: [validation.expectations]
      - {replace: '.sort_values("AreaKey")', with: '.sort_values("TotPop90")'}
      - rerun
