models:
  - name: orders
    description: Every order that the shop has ever shown, also those that it has since forgotten.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: customer_id
        data_tests:
          - relationships:
              arguments:
                to: ref('stg_customers')
                field: customer_id
      - name: amount
        data_tests: [not_null]
