select
    id as order_id,
    customer_id,
    placed_at,
    lower(status) as status,
    total as amount
from {{ ref('raw_orders') }}
