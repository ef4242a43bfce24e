select
    cast(placed_at as date) as order_date,
    count(*) as order_count,
    sum({{ without_vat('amount') }}) as net_sales
from {{ ref('orders') }}
group by 1
